version: 1
about: Each fault of etcd shows its effect, and its heal undoes it, on external and on stacked members.
params: {cluster: {external-etcd: 3}}
cluster: $cluster
probes:
  etcd: {etcd: members}
  writes: {etcd: writes}
  watch: {watch: etcd, every: 200ms}
  first-revision: {command: {node: etcd-1, run: etcdctl get x --rev=2 --command-timeout=1s}, every: 1s, baseline: false}
steps:
  # All must work without the API. A kubelet also restarts a stacked member far sooner if it is refused.
  - {do: [{stop: kube-apiserver}, {stop: kube-controller-manager}, {stop: kube-scheduler}], for: 1s}
  - {do: etcd-move-leader, within: 10s, for: 2s, expect: {etcd.elections: 1, etcd.leaders: 1, writes.lost: 0, watch.gaps: 0}}
  - {do: etcd-compact, within: 10s, for: 1s, expect: {first-revision.status: 1}}
  - {do: {etcd-defragment: {every: 100ms}}, within: 10s, for: 2s, expect: &whole {
      etcd.up: 3, etcd.members: 3, etcd.clusters: 1, etcd.hashes: 1, etcd.alarms: 0, writes.errors: 0, writes.lost: 0,
      writes.linearizable: true}}
  # On a cold, stacked cluster the first member once began alone, and must not get its old ids back.
  - {name: split, do: {etcd-split: etcd-1}, within: 10s, for: 1s,
     expect: {etcd.clusters: 2, etcd.leaders: 2, writes.lost: 1.., writes.linearizable: false}}
  - {heal: split, within: 30s, for: 2s, expect: &rejoined {etcd.up: 3, etcd.members: 3, etcd.clusters: 1, etcd.hashes: 1, writes.errors: 0}}
  - {name: wipe, do: {etcd-wipe: etcd-3}, within: 10s, for: 2s, expect: {etcd.up: 2, etcd.members: 3}}
  - {heal: wipe, within: 30s, for: 2s, expect: *rejoined}
  - {name: remove, do: {etcd-remove: follower}, within: 10s, for: 1s, expect: {etcd.up: 2, etcd.members: 2}}
  - {heal: remove, within: 30s, for: 2s, expect: *rejoined}
  - {name: add, do: etcd-add, within: 10s, for: 1s, expect: {etcd.up: 4, etcd.members: 4}}
  - {heal: add, within: 30s, for: 1s, expect: {etcd.up: 3, etcd.members: 3}}
  - {name: no quorum, do: etcd-lose-quorum, within: 10s, for: 2s, expect: {etcd.up: 1, etcd.leaders: 0, writes.errors: 100%}}
  - {heal: no quorum, within: 30s, for: 1s, expect: {etcd.up: 3, etcd.leaders: 1}}
  - {name: full, do: {etcd-exhaust-quota: 8Mi}, within: 10s, for: 2s, expect: {etcd.alarms: 1.., writes.errors: 100%}}
  - {heal: full, within: 30s, for: 2s, expect: {etcd.alarms: 0, writes.ok: 10..}}
  - {name: empty, do: etcd-empty, within: 10s, for: 1s, expect: {etcd.revision: ..300, etcd.up: 3}}
  - {heal: empty, within: 30s, for: 1s, expect: {etcd.revision: 1000000000.., etcd.hashes: 1}}
