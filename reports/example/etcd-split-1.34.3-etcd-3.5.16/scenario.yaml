# yaml-language-server: $schema=schema.json
version: 1
about: >
  A wiped etcd member comes back as a cluster of its own, and the API server keeps using it.
  A third of reads by name miss, and nothing that is running notices. The story says that lists come
  back empty too; they do only before 1.31, which began to serve them from the watch cache.
  The controls restart the member in two other ways, and neither splits.
tags: [incident, etcd]
params:
  initial-cluster: itself
  state: new
controls:
  - {initial-cluster: all}
  - {state: existing}
cluster: external-etcd
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  get: {api: {get: configmap/site}}
  list: {api: {list: pods}}
  web: {pods: app=web}
  etcd: {etcd: members}
  refusal: {logs: {component: etcd, matching: already been bootstrapped|cannot fetch cluster info}}
always:
  ingress.errors: 0
  ingress.503: 0
  web.killed: 0
  web.restarted: 0
steps:
  # Not the leader: a slow election would turn this into bugs/healed-split-kills-pods.yaml.
  - name: split
    do: {etcd-split: {member: follower, initial-cluster: $initial-cluster, state: $state}}
  - name: two clusters
    when: &splits {initial-cluster: itself, state: new}
    within: 15s
    for: 2s
    expect: {etcd.clusters: 2, etcd.up: 3}
  - name: a third of reads miss
    when: *splits
    within: 20s
    for: 15s
    expect: {get.404: 20%..45%}
  - name: lists come back empty
    when: {<<: *splits, kubernetes: "<1.31"}
    within: 10s
    for: 10s
    expect: &empty {list.empty: 15%..50%}
  # The API server trusts its cache only if etcd's progress notices are right.
  - name: with an old etcd, lists still come back empty
    when: {<<: *splits, kubernetes: ">=1.31", etcd: ["<3.4.31", ">=3.5.0, <3.5.13"]}
    within: 10s
    for: 10s
    expect: *empty
  - name: the watch cache hides the split from lists
    when: {<<: *splits, kubernetes: ">=1.31", etcd: [">=3.4.31, <3.5", ">=3.5.13"]}
    for: 10s
    expect: {list.empty: 0}
  - name: told of its peers, the member refuses to start
    when: {initial-cluster: all}
    within: 10s
    for: 10s
    expect: &no-split {etcd.clusters: 1, etcd.up: 2, get.errors: 0, refusal.lines: 1..}
  - name: told to join, the member refuses to start
    when: {initial-cluster: itself, state: existing}
    within: 10s
    for: 10s
    expect: *no-split
  - name: recovery
    heal: split
    within: 60s
    for: 10s
    expect: {etcd.clusters: 1, etcd.up: 3, get.errors: 0, web.ready: 2}
