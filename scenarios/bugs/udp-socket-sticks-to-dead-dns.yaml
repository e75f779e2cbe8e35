# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A client that asks all its DNS questions from one UDP socket gets no more answers once its DNS pod is replaced.
  If the pod turned unready before it went, kube-proxy leaves the kernel's entry that leads to it, and each new question
  keeps that entry alive. A client with a new socket loses a question only if it draws a port that has such an entry.
  https://github.com/kubernetes/kubernetes/issues/125467
tags: [bug, kube-proxy]
matrix: {kubernetes: [1.30.3, 1.31.4]}
cluster: {workers: 1}
setup:
  - apply: workloads/idle.yaml
probes:
  kept: {dns: {name: kubernetes, keep-alive: true, from: {pod: app=idle}}}
  fresh: {dns: {name: kubernetes, from: {pod: app=idle}}}
  servers: {pods: {selector: k8s-app=kube-dns, namespace: kube-system}}
steps:
  - do: {kubectl: label pods --namespace kube-system --selector k8s-app=kube-dns old=true}
    for: 1s
  # Some pod must serve throughout: kube-proxy drops all of a Service's entries when it gets its first.
  - name: a third DNS pod
    do: {kubectl: scale deployment/coredns --namespace kube-system --replicas 3}
    within: 30s
    for: 2s
    expect: {servers.ready: 3}
  - name: the old two turn unready
    do: {partition: {pods: old=true, port: 8181}}
    within: 20s
    for: 3s
    expect: {servers.ready: 1}
  - name: they are replaced
    do: {delete: {object: pods, selector: old=true, namespace: kube-system}}
    within: 40s
    for: 3s
    expect: {servers.killed: 2, servers.ready: 3, fresh.errors: 0}
  - name: the kept socket
    within: 5s
    for: 10s
    expect: {fresh.errors: 0, kept.errors: 0, kept.left: false}
    broken:
      versions: {kubernetes: [">=1.29.0, <1.29.10", ">=1.30.0, <1.30.6", ">=1.31.0, <1.31.2"]}
      expect: {fresh.errors: ..5%, kept.errors: 100%, kept.left: true}
