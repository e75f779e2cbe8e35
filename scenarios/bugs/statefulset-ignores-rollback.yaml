# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A StatefulSet is updated to a template whose pod cannot start, and is then rolled back. The controller waits for
  the broken pod to be ready before it replaces any, so the pod stays until someone deletes it. In the control the
  pods are managed in parallel. https://github.com/kubernetes/kubernetes/issues/67250
tags: [bug, controllers]
params: {policy: OrderedReady}
controls: [{policy: Parallel}]
setup:
  - apply:
      objects:
        - apiVersion: apps/v1
          kind: StatefulSet
          metadata: {name: db}
          spec:
            serviceName: db
            podManagementPolicy: $policy
            selector: {matchLabels: {app: db}}
            template:
              metadata: {labels: {app: db}}
              spec:
                terminationGracePeriodSeconds: 1
                containers: [{name: db, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
probes:
  db: {pods: app=db}
  waiting: {object: {get: pod/db-0, field: ".status.containerStatuses[0].state.waiting.reason"}}
  seen: {object: {get: statefulset/db, field: .status.observedGeneration}}
steps:
  - name: the update names a missing ConfigMap
    do:
      patch:
        object: statefulset/db
        with: [{op: add, path: /spec/template/spec/containers/0/envFrom, value: [{configMapRef: {name: missing}}]}]
    within: 20s
    for: 2s
    expect: {waiting.value: CreateContainerConfigError}
  - name: it is rolled back
    heal: the update names a missing ConfigMap
    within: 20s
    for: 12s
    expect: {seen.value: 3.., db.ready: 1}
    broken:
      versions: {policy: OrderedReady}
      expect: {seen.value: 3.., db.ready: 0, waiting.value: CreateContainerConfigError}
  - name: deleting the pod mends it
    when: {policy: OrderedReady}
    do: {kubectl: delete pod db-0 --wait=false}
    within: 20s
    for: 2s
    expect: {db.ready: 1}
