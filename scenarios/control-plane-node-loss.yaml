# yaml-language-server: $schema=schema.json
version: 1
about: >
  Of three control planes, the one with etcd's leader loses power. The API is back once the load
  balancer notices, and no acknowledged write is lost. In the control two lose power, so no quorum is
  left, and the API stays down.
tags: [incident, node, high-availability]
params: {lost: one}
controls: [{lost: two}]
cluster: three-control-planes
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  api: {api: {write: ledger}, every: 200ms}
  etcd: {etcd: members}
  web: {pods: app=web}
always: {ingress.errors: 0, web.killed: 0}
steps:
  - name: one is lost
    when: {lost: one}
    do: {node-stop: leader}
    for: 15s
    expect: {api.errors: 1.., api.longest-outage: ..5s}
  - name: the other two serve
    when: {lost: one}
    within: 15s
    expect: {etcd.up: 2, etcd.leaders: 1, api.errors: 0, api.lost: 0}
  - name: two are lost
    when: {lost: two}
    do: {node-stop: [control-plane-2, control-plane-3]}
    within: 5s
    for: 15s
    expect: {etcd.up: 1, api.errors: 100%}
  - name: recovery
    heal: [one is lost, two are lost]
    within: 90s
    expect: {etcd.up: 3, etcd.hashes: 1, api.errors: 0, api.lost: 0, web.ready: 2}
