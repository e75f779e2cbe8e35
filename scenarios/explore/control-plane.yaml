# yaml-language-server: $schema=../schema.json
version: 1
about: >
  None of these faults touches a running pod or its path from the ingress, so none should hurt the
  workload, alone or together.
tags: [explore]
cluster: external-etcd
setup:
  - addon: ingress
  - apply: ../workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  api: {api: {get: configmap/site}, every: 200ms}
  web: {pods: app=web}
always: {ingress.errors: 0, web.killed: 0}
explore:
  faults:
    api-stop: {stop: kube-apiserver}
    controllers-pause: {pause: kube-controller-manager}
    scheduler-kill: {kill: kube-scheduler}
    quorum-loss: etcd-lose-quorum
    etcd-pause: {pause: {component: etcd, node: etcd}}
    etcd-delay: {delay: {node: control-plane, peers: etcd, by: 200ms}}
    kubelet-restart: {restart: {component: kubelet, node: workers}}
    kubelet-stop: {stop: {component: kubelet, node: workers}}
    runtime-restart: {restart: {component: containerd, node: workers}}
    api-cut: {partition: {node: workers, from: control-plane, port: 6443}}
  at-once: 2
  shortest: 5s
  longest: 90s
  healed: {within: 120s, expect: {api.errors: 0, web.ready: 2}}
