version: 1
about: The cluster and the set-up of etcd-split, without the wait for its steps.
cluster: external-etcd
setup:
  - addon: ingress
  - apply: ../../../scenarios/workloads/web.yaml
probes:
  ingress: {http: {ingress: /}}
steps:
  - {name: the site answers, for: 2s, expect: {ingress.errors: 0}}
