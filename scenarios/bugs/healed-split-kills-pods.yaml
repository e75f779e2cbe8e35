# yaml-language-server: $schema=../schema.json
version: 1
about: >
  Healing an etcd split kills the workload, if the other members had no leader for a few seconds of it.
  They then cancel the API server's watches, and two thirds of pod lists time out, probably because the
  watch of pods has moved to the stray member. Once that member is gone, the kubelets stop the pods.
  In the control the leader stays. We know of no public report.
tags: [bug, etcd, api, kubelet]
params: {leader: lost}
controls: [{leader: kept}]
cluster: {base: external-etcd, workers: 1}
setup:
  - apply: ../workloads/web.yaml
probes:
  get: {api: {get: configmap/site}}
  list: {api: {list: pods}}
  web: {pods: app=web}
  cancelled: {logs: {component: kube-apiserver, matching: "watch chan error: etcdserver: no leader"}}
steps:
  - name: split
    do: {etcd-split: follower}
    within: 20s
    expect: {get.404: 20%..45%}
  - name: the others lose their leader
    when: {leader: lost}
    do: etcd-lose-quorum
    within: 15s
    expect: {cancelled.lines: 1..}
  - name: the split goes on
    heal: the others lose their leader
    within: 30s
    for: 10s
    expect: {get.404: 20%..45%, web.running: 2}
  - name: lists are answered
    expect: {list.timeout: 0}
    broken:
      versions: {leader: lost}
      expect: {list.timeout: 50%..80%}
  - name: the pods outlive the heal
    heal: split
    for: 20s
    expect: {web.killed: 0}
    broken:
      versions: {leader: lost}
      expect: {web.killed: 2}
