# yaml-language-server: $schema=schema.json
version: 1
about: >
  While etcd is split, the Kubernetes API is not linearizable: a read misses a write that was acknowledged
  before it began. In the control the wiped member is told to join, so it refuses to start, and every read is right.
tags: [etcd, database]
params: {state: new}
controls: [{state: existing}]
cluster: {external-etcd: 3}
probes:
  api: {api: {write: ledger}}
  etcd: {etcd: members}
steps:
  - name: all is well
    expect: {api.linearizable: true}
  - name: split
    do: {etcd-split: {member: follower, state: $state}}
  - name: reads miss writes
    when: {state: new}
    within: 30s
    expect: {etcd.clusters: 2, api.linearizable: false}
  - name: two members are as good as three
    when: {state: existing}
    within: 15s
    for: 15s
    expect: {etcd.up: 2, api.errors: 0, api.linearizable: true}
