# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A kubelet reaches 1.31 while its API server is still on 1.30, as can happen behind a load balancer in mid-upgrade.
  It lists Services by a field that the older server does not know, and without that list it starts no container
  but a static pod's. Upstream does not support a kubelet that is ahead. In the control the API server went first.
  https://github.com/kubernetes/kubernetes/issues/127316
tags: [bug, kubelet, upgrade]
params: {api: 1.30.3, from: 1.29.4}
controls: [{api: 1.31.4, from: 1.30.3}]
# The swap restarts the node's containers, and the worker keeps the API server out of that.
cluster: {workers: 1, kubernetes: $api, components: {kubelet: {version: $from}}}
probes:
  idle: {pods: app=idle, may-be-empty: true}
  kubelet: {object: {get: node/worker, field: .status.nodeInfo.kubeletVersion}}
  waiting: {object: {get: pod/idle, field: ".status.containerStatuses[0].state.waiting.reason"}, may-be-empty: true}
  unread: {events: {object: Pod/idle, message: services have not yet been read}}
steps:
  - name: swap
    do: {swap: {component: kubelet, node: worker, to: {version: 1.31.4}}}
    within: 30s
    for: 2s
    expect: {kubelet.changes: 1}
  - name: a new pod
    do: {apply: workloads/idle.yaml}
    within: 30s
    expect: {idle.ready: 1}
    broken:
      versions: {kubernetes: "<1.31"}
      expect: {idle.running: 0, waiting.value: CreateContainerConfigError, unread.seen: 1..}
