# yaml-language-server: $schema=../schema.json
version: 1
about: >
  Looks for the 503s that `kubelet-restart-etcd-down` does not give. While etcd is out of reach and kubelets restart,
  it adds stale views, a stalled disk, and restarts of what else lies on a request's path.
tags: [explore]
cluster: {workers: 2, external-etcd: 1, durable-etcd: true}
setup:
  - addon: ingress
  - addon: node-local-dns
  - apply: ../workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  kept: {http: {ingress: /, keep-alive: true}, timeout: 3s}
  api: {api: {get: configmap/site}, every: 200ms}
  web: {pods: app=web}
always: {ingress.503: 0, kept.503: 0, web.killed: 0, web.restarted: 0}
explore:
  faults:
    etcd-cut: {partition: {node: control-plane, from: etcd}}
    etcd-disk: {disk: {member: etcd-1, stall: true}}
    kubelet-restart: {restart: {component: kubelet, node: workers}}
    stale-kubelet: {api-fault: {client: {component: kubelet}, stall-watches: true}}
    stale-ingress: {api-fault: {client: {pods: app=traefik}, skip-events: true}}
    proxy-kill: {kill: {component: kube-proxy, node: workers}}
    cache-kill: {kill: {pods: k8s-app=node-local-dns, container: node-cache}}
  at-once: 3
  shortest: 10s
  longest: 70s
  healed: {within: 120s, expect: {api.errors: 0, web.ready: 2}}
