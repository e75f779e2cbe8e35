# yaml-language-server: $schema=schema.json
version: 1
about: >
  The bug that the reporter was chasing, kubernetes#87615, imitated: with HTTP/2 health checks off, a
  kubelet keeps using a connection whose packets vanish, and its node goes unready though a new
  connection would work. In the control the health checks have their default.
tags: [incident, kubelet, network]
params: {health-check-seconds: 0}
controls: [{health-check-seconds: 30}]
cluster: {base: external-etcd, workers: 1}
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  fresh: {tcp: {node: control-plane, port: 6443, from: worker}, every: 200ms}
  node: {object: {get: node/worker, field: ".status.conditions[?(@.type=='Ready')].status"}}
  web: {pods: app=web}
always: {fresh.errors: 0, web.killed: 0, web.restarted: 0}
steps:
  - name: set the health check
    do: {configure: {component: kubelet, node: worker, env: {HTTP2_READ_IDLE_TIMEOUT_SECONDS: $health-check-seconds}}}
    for: 8s
  - name: the connection dies
    do: {partition: {node: worker, from: control-plane, port: 6443, connections: existing}}
    for: 60s
  - name: the kubelet stays stuck
    when: {health-check-seconds: 0}
    within: 10s
    for: 20s
    expect: {node.value: Unknown, ingress.503: 100%, web.running: 2}
  - name: a restart frees it
    when: {health-check-seconds: 0}
    do: {restart: {component: kubelet, node: worker}}
  - name: recovery, with the old connection still dead
    within: 30s
    expect: {node.value: True, ingress.errors: 0, web.ready: 2}
