# yaml-language-server: $schema=schema.json
version: 1
about: >
  etcd pods with wildcard-only peer certificates sit behind two Services, and check each peer by a
  reverse lookup. The story blames CoreDNS for answering with either name; since 1.6.8 it answers with
  both, and etcd accepts that, as the control shows. So the wrong answer is forced here.
tags: [incident, etcd, dns]
params: {reverse-answer: forced}
controls: [{reverse-answer: honest}]
cluster: single-node
setup:
  - tls-secret: {name: peer, hosts: "*.store.default.svc.cluster.local"}
  - apply: workloads/etcd-pods.yaml
probes:
  health: {command: {pod: statefulset.kubernetes.io/pod-name=store-0, run: /etcd/etcdctl --command-timeout=1s get x}, every: 500ms}
  rejected: {logs: {pods: app=store, matching: does not match any of DNSNames}}
  store: {pods: app=store}
always: {store.killed: 0}
steps:
  - name: wrong answer
    when: {reverse-answer: forced}
    do: {dns: {name: in-addr.arpa, answer: store-0.store-client.default.svc.cluster.local}}
    for: 10s
    expect: {health.errors: 0}
  - {name: the peers reconnect, do: {restart: {pods: app=store}}}
  - name: they reject one another
    when: {reverse-answer: forced}
    within: 10s
    for: 10s
    expect: {rejected.lines: 100.., health.errors: 100%, store.running: 3}
  - name: they accept one another
    when: {reverse-answer: honest}
    within: 20s
    for: 10s
    expect: {rejected.lines: 0, health.errors: 0}
  - name: recovery
    heal: wrong answer
    within: 30s
    for: 10s
    expect: {health.errors: 0, store.running: 3}
