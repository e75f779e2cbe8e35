# yaml-language-server: $schema=schema.json
version: 1
about: The site stays up while etcd has no quorum, and the API comes back with it.

# A built-in shape (single-node, external-etcd, three-control-planes), a path, or its keys.
cluster: external-etcd

# Runs before the baseline, and waits until everything is ready. For your own application use
# `apply`, `kustomize` or `helm`, after loading its images with `image`.
setup:
  - addon: ingress
  - apply: workloads/web.yaml

# Each is sampled on a fixed schedule from start to end.
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  api: {api: {get: configmap/site}}
  web: {pods: app=web}

# `probe.metric: bound`, from the healthy baseline to the end.
always:
  ingress.errors: 0
  web.killed: 0

steps:
  - name: outage
    do: etcd-lose-quorum  # lasts until it is healed
    within: 10s           # the window may start this late
    for: 10s              # and everything below holds throughout it
    expect: {api.errors: 100%}
  - name: recovery
    heal: outage
    within: 60s
    expect: {api.errors: 0, web.ready: 2}
