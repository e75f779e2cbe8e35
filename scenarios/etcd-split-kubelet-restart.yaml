# yaml-language-server: $schema=schema.json
version: 1
about: >
  The reporter's theory: during a split, a kubelet gets an empty pod list from the empty member and
  kills its pods. Even on 1.30, where a third of lists are empty, it does not: a kubelet's list is
  served from the watch cache.
tags: [incident, etcd, kubelet]
cluster: {base: external-etcd, kubernetes: 1.30}
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  list: {api: {list: pods}}
  cached: {api: {path: "/api/v1/namespaces/default/pods?resourceVersion=0"}}
  web: {pods: app=web}
always: {ingress.errors: 0, web.killed: 0, web.restarted: 0}
steps:
  - name: split
    do: {etcd-split: follower}
    within: 15s
    for: 10s
    expect: {list.empty: 15%..50%, cached.empty: 0}
  # Were a third of their lists empty, eight would all miss one time in twenty-five.
  - &restart {do: {restart: {component: kubelet, node: workers}}, for: 6s, expect: {web.running: 2}}
  - *restart
  - *restart
  - *restart
  - name: recovery
    heal: split
    within: 60s
    expect: {list.errors: 0, list.empty: 0, web.ready: 2}
