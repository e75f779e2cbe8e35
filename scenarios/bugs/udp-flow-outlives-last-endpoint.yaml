# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A UDP Service loses its last endpoint, and a client that keeps one socket still has its packets sent to the old pod.
  kube-proxy passes over Services without endpoints when it clears the kernel's entries. In the report the pods were
  deleted, and packets went to their addresses for hours. Here they only leave the Service, so their answers show
  where the packets go. https://github.com/kubernetes/kubernetes/issues/139628
tags: [bug, kube-proxy]
matrix: {kubernetes: [1.32.2, 1.32.3]}
setup:
  - apply: workloads/idle.yaml
probes:
  kept: {dns: {name: kubernetes, keep-alive: true, from: {pod: app=idle}}}
  fresh: {dns: {name: kubernetes, from: {pod: app=idle}}}
steps:
  - name: the Service selects no pod
    do: {patch: {object: service/kube-dns, namespace: kube-system, with: {spec: {selector: {k8s-app: none}}}}}
    within: 15s
    for: 3s
    # With the bug, a new socket that happens to get an earlier one's port gets its entry too.
    expect: {fresh.errors: 90%..}
  - name: the kept socket
    within: 5s
    for: 10s
    expect: {fresh.errors: 100%, kept.errors: 100%}
    broken:
      versions: {kubernetes: ">=1.32.3, <1.37.0"}
      expect: {fresh.errors: 90%.., kept.ok: 90%.., kept.left: true}
