# yaml-language-server: $schema=../schema.json
version: 1
about: >
  An API server whose clock falls behind refuses a pod's token as not yet valid, and the kubelet does not
  replace it. In the control the clock is behind by less than the minute that the server allows.
  https://github.com/kubernetes/kubernetes/issues/124022
tags: [bug, clock]
params: {by: -3m}
controls: [{by: -20s}]
cluster: single-node
setup:
  - apply: workloads/token-user.yaml
probes:
  token: {command: {pod: app=user, run: kubectl get --raw /api}, every: 500ms}
  certificate: {api: {path: /api}}
  early: {logs: {component: kube-apiserver, matching: not valid yet}}
always: {certificate.errors: 0}
steps:
  - name: the clock falls behind
    do: {clock: {component: kube-apiserver, by: $by}}
    within: 20s
    for: 10s
    expect: {token.errors: 0, early.lines: 0}
    broken:
      versions: {by: -3m}
      expect: {token.errors: 100%, early.lines: 1..}
  - name: recovery
    heal: the clock falls behind
    within: 20s
    for: 10s
    expect: {token.errors: 0}
