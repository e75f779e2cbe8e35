# yaml-language-server: $schema=../schema.json
version: 1
about: >
  One user asks for long lists and does not read them, and another user of the same priority level gets no answers.
  Priority and fairness takes turns only among requests that wait, and an unread list keeps its seats for a minute.
  The cure for the report made a list take fewer seats, so today it needs a few more of them. In the control the lists
  are read. https://github.com/kubernetes/kubernetes/issues/115409
tags: [bug, api]
params: {read: false}
controls: [{read: true}]
setup:
  - apply: workloads/tenants.yaml
  # Any file will do that is too long for a socket's buffers.
  - exec: kubectl create configmap ballast --from-file=/usr/bin/tar
probes:
  neighbour: {api: {get: configmap/kube-root-ca.crt, as: neighbour}}
  admin: {api: {get: configmap/kube-root-ca.crt}}
  waiting:
    metric: {name: apiserver_flowcontrol_current_inqueue_requests, labels: {priority_level: tenants}, component: kube-apiserver}
always: {admin.errors: 0}
steps:
  - name: lists
    do: {load: {api: {list: configmaps, as: lister, read: $read}, every: 250ms}}
    within: 15s
    for: 10s
    expect: {neighbour.errors: 0}
    broken:
      versions: {read: false}
      expect: {neighbour.timeout: 100%, waiting.value: 5..}
  - {heal: lists, within: 10s, expect: {neighbour.errors: 0, waiting.value: ..1}}
