# yaml-language-server: $schema=schema.json
version: 1
about: >
  All of etcd loses power at once, and no acknowledged write is lost. In the control it runs with
  `--unsafe-no-fsync`, and the same cut loses the latest writes.
tags: [etcd, database, disk]
params: {fsync: true}
controls: [{fsync: false}]
cluster: {external-etcd: 3, durable-etcd: true}
probes:
  writes: {etcd: writes, every: 200ms}
  etcd: {etcd: members}
steps:
  - name: etcd stops syncing
    when: {fsync: false}
    do: {configure: {component: etcd, flags: {unsafe-no-fsync: true}}}
    for: 1s
  - name: all is well
    within: 15s
    expect: {writes.errors: 0, writes.lost: 0, etcd.up: 3}
  - name: the power is cut
    do: {node-stop: etcd}
    within: 5s
    expect: {writes.errors: 100%, etcd.up: 0}
  - name: every write is there
    when: {fsync: true}
    heal: the power is cut
    within: 40s
    expect: {writes.errors: 0, writes.lost: 0, writes.linearizable: true, etcd.up: 3, etcd.hashes: 1}
  - name: writes are gone
    when: {fsync: false}
    heal: the power is cut
    within: 40s
    expect: {writes.lost: 1..}
