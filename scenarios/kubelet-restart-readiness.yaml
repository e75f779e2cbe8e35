# yaml-language-server: $schema=schema.json
version: 1
about: >
  One real cause of 503s after kubelet restarts, and it needs etcd to be up. A restarted kubelet calls
  its pods unready until their probes pass again, so a slow readiness probe empties the Service while
  every container runs. In the control the kubelets restart far enough apart.
tags: [incident, kubelet]
params: {apart: 0s}
controls: [{apart: 15s}]
cluster: external-etcd
setup:
  - addon: ingress
  - apply: workloads/web.yaml
  - kubectl: patch deployment web --patch-file workloads/slow-readiness.patch
  - kubectl: rollout status deployment/web
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  web: {pods: app=web}
steps:
  - name: both kubelets restart at once
    when: {apart: 0s}
    do: {restart: {component: kubelet, node: workers}}
    for: 15s
    expect: {ingress.503: 20.., web.running: 2, web.restarted: 0}
  - name: one is ready again before the next restarts
    when: {apart: 15s}
    do: {restart: {component: kubelet, node: workers, every: $apart}}
    for: 40s
    expect: {ingress.errors: 0, web.running: 2, web.restarted: 0}
  - name: recovery
    within: 15s
    expect: {ingress.errors: 0, web.ready: 2}
