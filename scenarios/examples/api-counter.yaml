# yaml-language-server: $schema=../schema.json
version: 1
about: The API server's own counter rises by just the requests that a step makes.
tags: [example]
include: shop/common.yaml
probes:
  applied:
    metric: {name: apiserver_request_total, labels: {resource: configmaps, verb: APPLY}, component: kube-apiserver}
  deleted:
    metric: {name: apiserver_request_total, labels: {resource: configmaps, verb: DELETE}, component: kube-apiserver}
  reads:
    metric: {name: apiserver_request_duration_seconds, labels: {resource: pods, verb: LIST}, component: kube-apiserver}
always: {orders.errors: 0}
steps:
  - name: two price lists
    do:
      plant:
        objects:
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: summer}, data: {tea: "3"}}
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: winter}, data: {tea: "4"}}
    for: 6s
    expect: {applied.increase: 2, deleted.increase: 0}
  - heal: two price lists
    for: 6s
    expect: {applied.increase: 0, deleted.increase: 2}
  - name: the probe `web` lists its pods two and a half times a second
    for: 6s
    expect: {reads.rate: 2..3, reads.p90: ..250ms}
