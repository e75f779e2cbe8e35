# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A pod exits as soon as it is told to, before the proxy hears that it is going, and requests get 502.
  The report is about ingress-nginx; the proxy here is Traefik, which has the same race. Delaying its
  news from the API server makes it lose for certain. In the control a preStop sleep outlasts the delay.
  https://github.com/kubernetes/ingress-nginx/issues/3639
tags: [bug, ingress]
params: {pre-stop: none}
controls: [{pre-stop: sleep}]
cluster: {workers: 1, ingress-node: worker}
setup:
  - addon: ingress
  - apply: workloads/backend.yaml
probes:
  # Once the pod's address is gone, the proxy takes three seconds to find that it has no route.
  ingress: {http: {ingress: /}, timeout: 5s}
  backend: {pods: app=backend}
steps:
  - name: give the pods a sleep for their preStop hook
    when: {pre-stop: sleep}
    do: {exec: {pods: app=backend, run: "sh -c 'echo 5 >/tmp/pre-stop-seconds'"}}
  - name: the proxy hears late
    do: {delay: {node: control-plane, peers: worker, port: 6443, by: 2s}}
    for: 3s
    expect: {ingress.errors: 0}
  - name: scale down
    do: {scale: {object: deployment/backend, to: 1}}
    for: 10s
    expect: {backend.killed: 1, ingress.errors: 0}
    broken:
      versions: {pre-stop: none}
      expect: {backend.killed: 1, ingress.502: 1..}
  - name: the proxy has caught up
    within: 10s
    for: 3s
    expect: {backend.running: 1, ingress.errors: 0}
