# yaml-language-server: $schema=schema.json
version: 1
about: >
  With `appendfsync no`, Valkey loses acknowledged writes when its node loses power. The control uses
  `appendfsync always`, and loses none. The cut can also leave zeros at the end of the log, on which Valkey refuses
  to start, so the pod first cuts those off with `valkey-check-aof`.
tags: [database, disk]
params:
  tune: &lazy valkey-cli -e config set appendfsync no
controls:
  - tune: &careful valkey-cli -e config set appendfsync always
cluster: {workers: 1}
setup:
  - image: unkind.local/valkey:8.1
  - apply: workloads/valkey-on-claim.yaml
probes:
  db:
    store:
      pod: app=caller
      write: valkey-cli -e -t 1 -h valkey set $KEY $VALUE
      read: valkey-cli -e -t 1 -h valkey get $KEY
    every: 500ms
steps:
  - name: all is well
    do: {exec: {pods: app=valkey, run: $tune}}
    within: 5s
    for: 10s
    expect: {db.errors: 0, db.lost: 0, db.acknowledged: 1..}
  - name: the power is cut
    do: {reboot: worker}
  - name: writes are gone
    when: {tune: *lazy}
    within: 90s
    for: 10s
    expect: {db.errors: 0, db.lost: 1.., db.linearizable: false}
  - name: every write is there
    when: {tune: *careful}
    within: 90s
    for: 10s
    expect: {db.errors: 0, db.lost: 0, db.linearizable: true}
