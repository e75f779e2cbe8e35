# yaml-language-server: $schema=schema.json
version: 1
about: >
  The empty-etcd story as told, with no kubelet restart. One guess was that a load balancer is enough
  to make kubelets list again when the API servers return. It is not, as the control shows: they resume
  their watches at a revision that the new etcd has yet to reach. Once etcd has passed that revision,
  a restarted API server calls it too old, and then they list again and kill everything.
tags: [incident, etcd, kubelet]
params: {new-revision: higher}
controls: [{new-revision: lower}]
cluster: {base: external-etcd, control-planes: 2, workers: 1, ingress-node: worker}
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  get: {api: {get: configmap/site}}
  web: {pods: app=web}
  etcd: {etcd: members, every: 500ms}
steps:
  - name: etcd is empty
    do: etcd-empty
    within: 30s
    expect: {get.404: 100%, ingress.errors: 0, web.killed: 0}
  - name: writes
    when: {new-revision: higher}
    do: {load: {etcd: writes, every: 10ms}}
  - name: etcd passes its old revision
    when: {new-revision: higher}
    after: {etcd.revision: 1500..}
    heal: writes
    expect: {ingress.errors: 0, web.killed: 0}
  - name: the API servers are down
    do: {stop: kube-apiserver}
    for: 15s
    expect: {ingress.errors: 0, web.killed: 0}
  - name: they return, and the kubelet kills everything
    when: {new-revision: higher}
    heal: the API servers are down
    within: 60s
    expect: {web.killed: 2, web.running: 0, ingress.errors: 100%}
  - name: they return, and the kubelet kills nothing
    when: {new-revision: lower}
    heal: the API servers are down
    within: 60s
    for: 45s
    expect: {get.404: 100%, web.killed: 0, web.running: 2}
  - name: the snapshot is restored
    heal: etcd is empty
    within: 120s
    expect: {ingress.errors: 0, get.errors: 0, web.running: 2}
