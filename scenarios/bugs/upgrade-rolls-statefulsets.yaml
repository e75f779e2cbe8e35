# yaml-language-server: $schema=../schema.json
version: 1
about: >
  Upgrading only the control plane from 1.33 replaces the pods of a StatefulSet that nobody edited.
  The new controller manager serialises the template differently and takes it for a new revision.
  https://github.com/kubernetes/kubernetes/issues/134773
tags: [bug, upgrade]
params: {to: 1.34.0}
matrix: {to: [1.34.0, 1.34.3]}
cluster: {base: single-node, kubernetes: 1.33.4}
setup:
  - apply: workloads/database.yaml
probes:
  database: {pods: app=database}
  revisions: {object: {get: controllerrevisions, selector: app=database}, every: 500ms}
  starts: {command: {run: grep -c started /var/lib/starts/database-0, node: control-plane}, every: 500ms}
steps:
  - name: one revision, started once
    for: 3s
    expect: {revisions.count: 1, starts.output: 1}
  - name: upgrade
    do: {upgrade: {to: $to, kubelets: false}}
  # The second replica shows that the new controller manager has seen the StatefulSet.
  - name: the new controller manager takes over
    do: {kubectl: scale statefulset/database --replicas=2}
    within: 90s
    expect: {database.ready: 2, revisions.count: 1, starts.output: 1}
    broken:
      versions: {to: [1.34.0, 1.34.1]}
      expect: {database.ready: 2, revisions.count: 2, starts.output: 2}
