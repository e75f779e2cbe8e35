# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A Service is switched from one pod to another, and a client that keeps its connection stays with the old pod for
  good. kube-proxy changes only where new connections go. In the control the client opens one for each request.
  https://github.com/kubernetes/kubernetes/issues/100698
tags: [bug, kube-proxy]
params: {keep-alive: true}
controls: [{keep-alive: false}]
setup:
  - apply: workloads/blue-and-green.yaml
probes:
  client: {http: {service: site, keep-alive: $keep-alive, matching: ^blue$}}
  newcomer: {http: {service: site, matching: ^green$}, baseline: false}
steps:
  - name: the Service is switched to green
    do: {patch: {object: service/site, with: {spec: {selector: {colour: green}}}}}
    within: 10s
    for: 3s
    expect: {newcomer.errors: 0}
  - name: who answers the client
    for: 15s
    expect: {newcomer.errors: 0, client.wrong: 100%}
    broken:
      versions: {keep-alive: true}
      expect: {newcomer.errors: 0, client.errors: 0}
