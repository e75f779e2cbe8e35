# yaml-language-server: $schema=../schema.json
version: 1
about: >
  etcd's leader hangs on its disk, and the others elect a new one, with which a client goes on renewing its lease.
  The old leader sees no renewals and takes the lease for expired. When its disk is back, it has the lease revoked,
  and the client's key is deleted. https://github.com/etcd-io/etcd/issues/15247
tags: [bug, etcd, disk]
matrix: {etcd: [3.4.23, 3.5.16]}
cluster:
  kubernetes: 1.30.3
  external-etcd: 3
  durable-etcd: true
  kind:
    # These two would lose their own leases in the stall, and restart.
    kubeadmConfigPatches:
      - >
        {kind: ClusterConfiguration,
        controllerManager: {extraArgs: {leader-elect: "false"}}, scheduler: {extraArgs: {leader-elect: "false"}}}
probes:
  # A leader hangs only once it has something to write.
  writes: {etcd: writes, every: 250ms}
  etcd: {etcd: members}
  # etcd chooses the lease's id, so it is passed on in a file.
  renewal:
    command:
      node: etcd-2
      run: sh -c 'test -s /tmp/lease || exit 0; etcdctl lease keep-alive --once $(cat /tmp/lease)'
    every: 1s
  key: {command: {node: etcd-2, run: etcdctl get lock --consistency s --print-value-only}, every: 1s}
steps:
  - {name: the client's member does not lead, do: {etcd-move-leader: {to: etcd-1}}}
  - name: the client takes a lease of 8s
    do:
      exec:
        node: etcd-2
        run: >
          sh -ec 'id=$(etcdctl lease grant 8 | cut -d" " -f2);
          etcdctl put lock held --lease $id; echo $id >/tmp/lease'
    within: 5s
    for: 3s
    expect: {key.output: held, etcd.leader: etcd-1}
  - name: the leader's disk stalls
    do: {disk: {member: etcd-1, stall: true}}
    for: 16s
    expect: {key.output: held, etcd.elections: 1..}
  - {name: renewals work, within: 5s, for: 3s, expect: {key.output: held, renewal.status: 0}}
  - {name: the disk is back, heal: the leader's disk stalls, for: 5s}
  - name: whether the lease stands
    within: 5s
    expect: {key.output: held, renewal.status: 0}
    broken:
      versions: {etcd: ["<3.4.31", ">=3.5.0, <3.5.13"]}
      expect: {key.output: "", key.status: 0, renewal.status: 1..}
