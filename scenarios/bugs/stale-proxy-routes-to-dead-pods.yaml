# yaml-language-server: $schema=../schema.json
version: 1
about: >
  After Monzo's outage of October 2017: a proxy that gets no more updates looks well until the pods are
  replaced, and then sends everything to addresses where nothing lives. There, linkerd stopped hearing
  after a change to etcd; here Traefik is cut off from the API server. In the control it is reconnected.
  https://community.monzo.com/t/resolved-current-account-payments-may-fail-major-outage-27-10-2017/26296/95
tags: [bug, post-mortem, ingress]
params: {updates: cut}
controls: [{updates: restored}]
cluster: {workers: 1, ingress-node: worker}
setup:
  - addon: ingress
  - apply: workloads/backend.yaml
probes:
  ingress: {http: {ingress: /}, every: 100ms}
  service: {http: {service: backend, from: control-plane}, every: 100ms}
  backend: {pods: app=backend}
steps:
  - name: cut
    do: {partition: {node: worker, from: control-plane, port: 6443}}
    for: 3s
    expect: {ingress.errors: 0}
  - name: the proxy is reconnected
    when: {updates: restored}
    heal: cut
  - name: the pods are replaced
    do: {delete: {object: pods, selector: app=backend}}
    within: 30s
    for: 4s
    expect: {backend.killed: 2, backend.ready: 2, service.errors: 0, ingress.errors: 0}
    # A 503 or a 404 would mean that the proxy knew that the pods were gone.
    broken:
      versions: {updates: cut}
      expect:
        backend.killed: 2
        backend.ready: 2
        service.errors: 0
        ingress.errors: 100%
        ingress.503: 0
        ingress.404: 0
