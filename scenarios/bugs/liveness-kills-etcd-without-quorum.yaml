# yaml-language-server: $schema=../schema.json
version: 1
about: >
  kubeadm's liveness probe for etcd asks about the whole cluster. When quorum is lost the kubelet
  therefore restarts members that have nothing wrong with them. Later releases ask only about the member.
  https://github.com/etcd-io/etcd/issues/13340
tags: [bug, etcd, kubeadm]
matrix: {kubernetes: [1.24.3, 1.25.3]}
cluster: {control-planes: 2}
probes:
  etcd: {etcd: members, every: 500ms}
  members: {pods: component=etcd, every: 500ms}
  unhealthy: {logs: {component: etcd, matching: /health (false|error); no leader}}
  terminated: {logs: {component: etcd, matching: received (terminated )?signal}}
steps:
  - name: quorum is lost
    do: {partition: {node: control-plane, from: control-plane-2, port: 2380}}
    within: 15s
    for: 3s
    expect: {etcd.up: 2, etcd.leaders: 0}
  # The kubelet acts on the eighth failure, and asks every 10s.
  - name: the liveness probe has its say
    when: {etcd: [">=3.4.29, <3.5", ">=3.5.3"]}
    for: 90s
    expect: &spared {members.running: 2, members.restarted: 0, terminated.lines: 0}
    broken:
      versions: {kubernetes: "<1.25"}
      expect: &killed {unhealthy.lines: 6.., terminated.lines: 1.., members.restarted: 1..}
  - name: an old etcd can answer only for the whole cluster
    when: {etcd: ["<3.4.29", ">=3.5.0, <3.5.3"]}
    for: 90s
    expect: *spared
    broken: {versions: all, expect: *killed}
