# yaml-language-server: $schema=schema.json
version: 1
about: >
  A Valkey replica that is cut off from its primary goes on answering, with old values. No request fails, yet
  the store is not linearizable, and acknowledged writes are missing until the heal.
  The control reads from the primary, through the same partition.
tags: [database]
params:
  read: &from-replica valkey-cli -e -h replica get $KEY
controls:
  - read: &from-primary valkey-cli -e -h primary get $KEY
cluster: {workers: 2}
setup:
  - image: unkind.local/valkey:8.1
  - apply: workloads/valkey.yaml
probes:
  db: {store: {pod: app=caller, write: valkey-cli -e -h primary set $KEY $VALUE, read: $read}}
always: {db.errors: 0, db.lost: 0}
steps:
  - name: all is well
    expect: {db.linearizable: true, db.acknowledged: 5..}
  - name: cut
    do: {partition: {node: worker-2, from: worker}}
  - name: the replica is stale
    when: {read: *from-replica}
    within: 20s
    expect: {db.linearizable: false, db.lost: 3..}
  - name: the primary is not
    when: {read: *from-primary}
    for: 15s
    expect: {db.linearizable: true, db.lost: 0}
  - name: every write turns up
    heal: cut
    within: 60s
    expect: {db.lost: 0}
