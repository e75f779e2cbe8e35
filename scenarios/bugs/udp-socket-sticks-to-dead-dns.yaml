# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A client that asks all its DNS questions from one UDP socket gets no more answers once the DNS pods are replaced.
  kube-proxy leaves the kernel's entry that leads to the dead pod, and each new question keeps that entry alive.
  Clients with a new socket notice nothing. https://github.com/kubernetes/kubernetes/issues/125467
tags: [bug, kube-proxy]
matrix: {kubernetes: [1.30.3, 1.31.4]}
cluster: {workers: 1}
setup:
  - apply: workloads/idle.yaml
  # Some pod must serve throughout: kube-proxy drops all of a Service's entries when it gets its first.
  - kubectl: >-
      patch deployment coredns --namespace kube-system
      --patch '{"spec": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0}}}}'
probes:
  kept: {dns: {name: kubernetes, keep-alive: true, from: {pod: app=idle}}}
  fresh: {dns: {name: kubernetes, from: {pod: app=idle}}}
  servers: {pods: {selector: k8s-app=kube-dns, namespace: kube-system}}
steps:
  - name: the DNS pods are replaced
    do: {rollout: {object: deployment/coredns, namespace: kube-system}}
    within: 40s
    for: 3s
    expect: {servers.killed: 2, servers.ready: 2, fresh.errors: 0}
  - name: the kept socket
    within: 5s
    for: 10s
    expect: {fresh.errors: 0, kept.errors: 0, kept.left: false}
    broken:
      versions: {kubernetes: [">=1.29.0, <1.29.10", ">=1.30.0, <1.30.6", ">=1.31.0, <1.31.2"]}
      expect: {fresh.errors: 0, kept.errors: 100%, kept.left: true}
