# yaml-language-server: $schema=schema.json
version: 1
about: >
  The empty-etcd story as told, with no kubelet restart. Behind a load balancer a kubelet's watch does
  not end in "connection refused", so it lists again by itself after the API servers have been down.
tags: [incident, etcd, kubelet]
params: {control-planes: 2}
controls: [{control-planes: 1}]
cluster: {base: external-etcd, control-planes: $control-planes, ingress-node: worker}
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}}
  get: {api: {get: configmap/site}}
  web: {pods: app=web}
steps:
  - name: etcd is empty
    do: etcd-empty
    within: 30s
    expect: {get.404: 100%, ingress.errors: 0, web.killed: 0}
  - name: the API servers are down
    do: {stop: kube-apiserver}
    for: 40s
    expect: {web.killed: 0}
  - {name: they return, heal: the API servers are down}
  - name: behind the load balancer, the kubelets kill everything
    when: {control-planes: 2}
    within: 60s
    expect: {web.running: 0, ingress.errors: 100%}
  - name: without one, they kill nothing
    when: {control-planes: 1}
    for: 45s
    expect: {web.running: 2, ingress.errors: 0}
  - name: the snapshot is restored
    heal: etcd is empty
    within: 120s
    expect: {ingress.errors: 0, get.errors: 0, web.running: 2}
