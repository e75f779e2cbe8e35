# yaml-language-server: $schema=../schema.json
version: 1
about: >
  Stopping a kubelet stops no pod. But after the node's grace period its pods leave their Service, so
  with every worker's kubelet stopped the ingress answers 503. In the control one kubelet runs on.
tags: [bug, kubelet]
params: {stopped: workers}
controls: [{stopped: worker}]
cluster: {workers: 2}
setup:
  - addon: ingress
  - apply: ../workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  pod: {http: {pod: app=web, port: 8080, from: control-plane}, timeout: 3s}
  web: {pods: app=web}
always: {pod.errors: 0, web.killed: 0, web.restarted: 0}
steps:
  - name: stop
    do: {stop: {component: kubelet, node: $stopped}}
    for: 25s
    expect: {ingress.errors: 0}
  - name: the Service keeps a pod
    within: 45s
    expect: {ingress.errors: 0, web.running: 2, web.ready: 1}
    broken:
      versions: {stopped: workers}
      expect: {ingress.503: 100%, web.running: 2, web.ready: 0}
  - name: recovery
    heal: stop
    within: 60s
    expect: {ingress.errors: 0, web.ready: 2}
