# yaml-language-server: $schema=../schema.json
version: 1
about: >
  etcd restarts in the middle of a compaction at the revision that deleted a key. Only the deletion is left of that
  key, so etcd leaves it out of its index, and the resumed compaction removes it. A watch from that revision reports
  only the next write. https://github.com/etcd-io/etcd/issues/19179
tags: [bug, etcd]
# The flag that slows a compaction came in 3.5.16, so earlier releases cannot run this.
matrix: {etcd: [3.5.16, 3.5.30]}
cluster: {external-etcd: 1}
probes:
  watch:
    command:
      node: etcd-1
      run: >
        sh -c 'test -s /tmp/deleted-at || exit 0;
        timeout 1 etcdctl watch key --rev "$(cat /tmp/deleted-at)" | grep -x -e PUT -e DELETE | paste -sd,'
    every: 1s
  resumed: {logs: {component: etcd, matching: resume scheduled compaction}}
steps:
  - name: compactions rest after 1,500 revisions
    do:
      configure:
        component: etcd
        flags: {experimental-compaction-batch-limit: 1500, experimental-compaction-sleep-interval: 10m}
  # The 2,000 other writes put the first write and the deletion into different batches.
  - name: put, delete, put
    do:
      exec:
        node: etcd-1
        run: >
          sh -ec 'etcdctl put key first;
          for round in $(seq 20); do (echo; seq -f "put other/%g x" 100; echo; echo) | etcdctl txn >/dev/null; done;
          etcdctl del key -w fields | grep Revision | tr -cd 0-9 >/tmp/deleted-at;
          etcdctl put key second'
    within: 5s
    for: 3s
    expect: {watch.output: "DELETE,PUT"}
  - name: a compaction begins at the deletion
    do: {exec: {node: etcd-1, run: "sh -c 'etcdctl compact $(cat /tmp/deleted-at)'", fault: true}}
    for: 3s
    expect: {watch.output: "DELETE,PUT"}
  - name: etcd restarts with its usual flags
    heal: compactions rest after 1,500 revisions
    within: 15s
    for: 3s
    expect: {resumed.lines: 1..}
  - name: whether the watch sees the deletion
    within: 5s
    for: 4s
    expect: {watch.output: "DELETE,PUT"}
    broken:
      versions: {etcd: ">=3.5.16, <3.5.18"}
      expect: {watch.output: PUT}
