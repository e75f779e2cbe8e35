# yaml-language-server: $schema=../schema.json
version: 1
about: >
  After OpenAI's outage of December 2024: names keep resolving while the API server is down, until
  what DNS remembers is gone. There, telemetry overloaded the API servers and cached records expired
  over twenty minutes; here the server is paused and CoreDNS forgets by restarting. In the control
  the API server is back first.
  Quoted at https://simonwillison.net/2024/Dec/13/openai-postmortem
tags: [bug, post-mortem, dns]
params: {api-server: down}
controls: [{api-server: back}]
cluster: single-node
probes:
  api: {api: {path: /readyz}}
  dns: {dns: kubernetes}
steps:
  - name: outage
    do: {pause: kube-apiserver}
    within: 2s
    for: 4s
    expect: {api.timeout: 100%, dns.errors: 0}
  - name: the API server returns in time
    when: {api-server: back}
    heal: outage
    within: 15s
    for: 3s
    expect: {api.errors: 0}
  - name: DNS forgets
    do: {restart: {pods: k8s-app=kube-dns}}
    within: 30s
    expect: {dns.errors: 0}
    broken:
      versions: {api-server: down}
      expect: {dns.servfail: 100%}
