# yaml-language-server: $schema=../schema.json
version: 1
about: >
  Orders that are under way fail when their web server is replaced, in a rollout and in a drain. They are POSTs
  over TLS on kept connections, so nothing sends them again. In the control a preStop sleep lets them finish.
tags: [example]
include: shop/common.yaml
# The sleep must outlast the news of the pod's end, which on a busy machine can take over four seconds to reach the ingress.
controls: [{pre-stop: "10"}]
steps:
  - name: payments take a while
    do: {delay: {pods: app=web, peers: {service: payments}, by: 200ms}}
    within: 5s
    for: 3s
    expect: {orders.errors: 0, orders.p50: 350ms..600ms}
  - name: rollout
    do: {rollout: deployment/web}
    for: 35s
    expect: {web.killed: 3, orders.errors: 0}
    broken:
      versions: {pre-stop: "0"}
      expect: {web.killed: 3, orders.502: 1..}
  - name: the new pods are as slow as the old
    within: 10s
    for: 3s
    expect: {web.ready: 3, orders.errors: 0, orders.p50: 350ms..600ms}
  - name: drain
    do: {drain: worker}
    for: 45s
    expect: {web.killed: 1, orders.errors: 0}
    broken:
      versions: {pre-stop: "0"}
      expect: {web.killed: 1, orders.502: 1..}
