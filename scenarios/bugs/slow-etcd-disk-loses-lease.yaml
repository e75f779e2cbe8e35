# yaml-language-server: $schema=../schema.json
version: 1
about: >
  When etcd's disk is slow, the controller manager cannot renew its lease in time, and exits. In the control
  the disk is only a little slow. https://github.com/kubernetes/kubernetes/issues/108380
tags: [bug, etcd, disk]
params: {delay: 3s}
controls: [{delay: 50ms}]
cluster: {external-etcd: 1, durable-etcd: true}
probes:
  manager: {pods: component=kube-controller-manager}
  lost: {logs: {component: kube-controller-manager, matching: "(?i)leaderelection lost"}}
  api: {api: {write: ledger}, every: 200ms}
steps:
  - name: the disk is slow
    do: {disk: {member: etcd-1, delay: $delay}}
    within: 25s
    expect: {manager.restarted: 0, lost.lines: 0, api.errors: 0}
    broken:
      versions: {delay: 3s}
      expect: {manager.restarted: 1.., lost.lines: 1..}
  - name: recovery
    heal: the disk is slow
    within: 90s
    expect: {manager.running: 1, api.errors: 0, api.lost: 0}
