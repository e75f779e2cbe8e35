# yaml-language-server: $schema=schema.json
version: 1
about: >
  A worker reboots while etcd is paused. Its pods cannot start again and nothing can take them out of
  the Service, so half of the requests fail until etcd is back. In the control etcd is up.
tags: [incident, etcd, node]
params: {etcd-state: paused}
controls: [{etcd-state: running}]
cluster: external-etcd
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  api: {api: {get: configmap/site}}
  web: {pods: app=web}
steps:
  - name: etcd is paused
    when: {etcd-state: paused}
    do: {pause: etcd}
    within: 5s
    for: 3s
    expect: {api.errors: 100%, ingress.errors: 0}
  - {name: a worker reboots, do: {reboot: worker}}
  - name: its pod stays down
    when: {etcd-state: paused}
    within: 3s
    for: 30s
    expect: {web.running: 1, ingress.errors: 40%..60%, ingress.503: 0}
  - name: recovery
    heal: etcd is paused
    within: 90s
    expect: {ingress.errors: 0, api.errors: 0, web.running: 2, web.ready: 2}
