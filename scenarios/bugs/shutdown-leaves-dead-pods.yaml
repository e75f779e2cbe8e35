# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A node shuts down in order and comes back. The pods that its kubelet ended are replaced, yet stay listed as
  Completed or Error, and each shutdown adds more. Their ReplicaSets never delete them, and the pod collector waits
  for 12,500. In the control the node is drained first. https://github.com/kubernetes/kubernetes/issues/122122
tags: [bug, kubelet]
params: {first: cordon}
controls: [{first: drain}]
cluster: {workers: 1}
setup:
  - apply: workloads/two-ways-to-end.yaml
probes:
  shop: {pods: tier=shop}
  listed:
    object: {get: pods, selector: tier=shop, field: ".status.containerStatuses[*].state.terminated.reason"}
    may-be-empty: true
steps:
  # Otherwise replacements could be sent to the node as it goes down, and add to the dead.
  - {name: cordon, when: {first: cordon}, do: {kubectl: cordon worker}}
  - {name: drain, when: {first: drain}, do: {drain: worker}}
  - {name: shutdown, do: {shutdown: worker}}
  - name: the node is back
    heal: [drain, shutdown]
    do: {kubectl: uncordon worker}
    within: 90s
    for: 2s
    expect: {shop.ready: 2, shop.running: 2}
  - name: whether the old pods are gone
    within: 10s
    for: 10s
    expect: {shop.ready: 2, listed.count: 2}
    broken:
      versions: {first: cordon}
      expect: {shop.ready: 2, listed.count: 4, listed.value: "Completed,Error"}
