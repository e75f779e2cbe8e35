# yaml-language-server: $schema=schema.json
version: 1
about: >
  The workers lose the API server while the control plane is healthy. Their nodes are marked unready,
  the Service is emptied, and the ingress answers 503 with every container running. In the control the
  controller manager is paused, so nothing marks them.
tags: [incident, network]
params: {controller-manager: running}
controls: [{controller-manager: paused}]
cluster: external-etcd
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  pod: {http: {pod: app=web, port: 8080, from: control-plane}, timeout: 3s}
  web: {pods: app=web}
always: {pod.errors: 0, web.killed: 0, web.restarted: 0}
steps:
  - name: pause
    when: {controller-manager: paused}
    do: {pause: kube-controller-manager}
  - name: cut
    do: {partition: {node: workers, from: control-plane, port: 6443}}
    for: 25s
    expect: {ingress.errors: 0}
  - name: the Service is emptied
    when: {controller-manager: running}
    within: 45s
    expect: {ingress.503: 100%, web.running: 2, web.ready: 0}
  - name: the Service keeps its endpoints
    when: {controller-manager: paused}
    for: 45s
    expect: {ingress.errors: 0, web.ready: 2}
  - name: recovery
    heal: [pause, cut]
    within: 60s
    expect: {ingress.errors: 0, web.ready: 2}
