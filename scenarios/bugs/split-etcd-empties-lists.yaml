# yaml-language-server: $schema=../schema.json
version: 1
about: >
  While an etcd member is a cluster of its own, a third of the API server's lists come from that empty
  member. From 1.31 lists are served from the watch cache, and none is empty; reads by name still miss.
  https://github.com/kubernetes/enhancements/issues/2340
tags: [bug, etcd, api]
matrix: {kubernetes: [1.30.3, 1.31.4]}
cluster: {external-etcd: 3}
probes:
  get: {api: {get: namespace/default}}
  list: {api: {list: namespaces}}
steps:
  - name: split
    do: {etcd-split: follower}
    within: 20s
    expect: {get.404: 20%..45%}
  - name: lists are whole
    when: {etcd: [">=3.4.31, <3.5", ">=3.5.13"]}
    for: 10s
    expect: {list.empty: 0}
    broken:
      versions: {kubernetes: "<1.31"}
      expect: {list.empty: 15%..50%}
  # The API server trusts its cache only if etcd's progress notices are right.
  - name: lists are whole with an old etcd
    when: {etcd: ["<3.4.31", ">=3.5.0, <3.5.13"]}
    for: 10s
    expect: {list.empty: 0}
    broken: {versions: all, expect: {list.empty: 15%..50%}}
