# yaml-language-server: $schema=../schema.json
version: 1
about: >
  Defragmenting needs room for a second copy of the database. Without it the attempt fails, and etcd
  then dies of a nil pointer. Once fixed, the attempt still fails and etcd goes on serving.
  https://github.com/etcd-io/etcd/issues/18810
tags: [bug, etcd, disk]
matrix: {etcd: [3.5.16, 3.5.30]}
cluster:
  external-etcd: 1
  volumes: {path: /var/lib/etcd, size: 256Mi}
setup:
  # 8 MB, so that what `fill` leaves is enough for ordinary writes and too little for a copy.
  - exec:
      node: etcd-1
      run: sh -ec 'for n in 1 2 3 4 5 6 7 8; do yes | head -c 1000000 | etcdctl put "bulk-$n"; done'
probes:
  writes: {etcd: writes}
  no-room: {logs: {component: etcd, matching: failed to defrag.*no space left}}
  panic: {logs: {component: etcd, matching: "panic: .*nil pointer dereference"}}
steps:
  - name: the disk is nearly full
    do: {fill: {path: /var/lib/etcd, node: etcd-1, leave: 3Mi}}
    for: 3s
    expect: {writes.errors: 0, panic.lines: 0}
  - name: defragment
    do: {etcd-defragment: {may-fail: true}}
    within: 5s
    for: 3s
    expect: {no-room.lines: 1.., panic.lines: 0, writes.errors: 0}
    broken:
      versions: {etcd: ["<3.4.35", ">=3.5.0, <3.5.17"]}
      # The panic can come before etcd has logged why the attempt failed.
      expect: {panic.lines: 1..}
