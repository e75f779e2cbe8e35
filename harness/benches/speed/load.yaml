version: 1
about: Ten probes at 100 samples a second each, against kube-proxy's health page.
params: {length: 10s, kept: true}
cluster: single-node
probes:
  p0: &probe {http: {node: control-plane, port: 10256, path: /healthz, keep-alive: $kept}, every: 10ms}
  p1: *probe
  p2: *probe
  p3: *probe
  p4: *probe
  p5: *probe
  p6: *probe
  p7: *probe
  p8: *probe
  p9: *probe
always: {p1.errors: 0, p2.errors: 0, p3.errors: 0, p4.errors: 0, p5.errors: 0, p6.errors: 0, p7.errors: 0, p8.errors: 0, p9.errors: 0}
steps:
  - {name: load, for: $length, expect: {p0.errors: 0}}
