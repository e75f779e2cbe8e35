# yaml-language-server: $schema=../schema.json
version: 1
about: >
  The store's leader, found by its label, is cut off from its peers, and they elect another. Then a whole zone is
  lost. The store keeps its majority, and orders fail until Kubernetes notices that the node is gone.
tags: [example]
include: shop/common.yaml
probes:
  leader: {object: {get: pods, selector: role=leader, field: .metadata.name}}
  led: {metric: {name: etcd_server_has_leader, service: store}}
  elections: {metric: {name: etcd_server_leader_changes_seen_total, service: store}}
  client: {grpc: {service: leader, from: control-plane}}
steps:
  - name: the leader is cut off
    do: {partition: {pods: role=leader, from: {pods: app=store}}}
    within: 20s
    for: 4s
    expect:
      led.value: 2
      elections.increase: 2..
      leader.count: 1
      leader.changes: 1..
      orders.errors: 0
      # A client that keeps its connection goes on asking the former leader.
      client.left: true
  - {heal: the leader is cut off, within: 20s, for: 3s, expect: {led.value: 3, leader.count: 1}}
  - name: a zone is lost
    do: {node-stop: {labelled: topology.kubernetes.io/zone=b}}
    within: 15s
    expect: {led.value: 2, web.running: 2, orders.errors: 15%..50%}
  - name: Kubernetes notices
    within: 70s
    expect: {led.value: 2, web.ready: 2, orders.errors: 0}
