# yaml-language-server: $schema=schema.json
version: 1
about: >
  On three control planes, etcd's leader stops. Another is elected, the API is back within seconds, and
  no acknowledged write is lost. The control stops a follower, and there is no election.
  In either case the API server beside the stopped member hangs and keeps its connections. If the
  worker's kubelet happens to hold one, its node turns unready after some 40s and the ingress answers
  503 until the member is back. So the ingress is judged at the start and at the end, not throughout.
tags: [incident, etcd, high-availability]
params: {victim: leader}
controls: [{victim: follower}]
cluster: three-control-planes
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  api: {api: {write: ledger}, every: 200ms}
  writes: {etcd: writes, every: 200ms}
  etcd: {etcd: members}
  web: {pods: app=web}
always: {web.killed: 0, api.longest-outage: ..5s, api.linearizable: true}
steps:
  - name: the leader stops
    when: {victim: leader}
    do: &stop {stop: {component: etcd, node: $victim}}
    within: 25s
    expect: {etcd.up: 2, etcd.elections: 1.., etcd.leaders: 1, api.errors: 0, api.lost: 0, ingress.errors: 0}
  - name: a follower stops
    when: {victim: follower}
    do: *stop
    within: 25s
    expect: {etcd.up: 2, etcd.elections: 0, api.errors: 0, api.lost: 0, ingress.errors: 0}
  - name: recovery
    heal: [the leader stops, a follower stops]
    within: 60s
    expect:
      etcd.up: 3
      etcd.hashes: 1
      api.errors: 0
      api.lost: 0
      writes.errors: 0
      writes.lost: 0
      ingress.errors: 0
