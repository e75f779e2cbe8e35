# yaml-language-server: $schema=schema.json
version: 1
about: >
  A class allows volumes only in a zone that has no node. With late binding, the pod and its claim stay Pending.
  With immediate binding the claim is bound, and only the pod stays Pending. In the report an autoscaler also failed
  to add a node there. There is no autoscaler here, so only the scheduler's half is shown, and the control has
  that node from the start. The CSI driver is unkind's own.
tags: [incident, disk, scheduler]
params: {workers: 1}
controls: [{workers: 2}]
cluster: {workers: $workers, zones: [a, b]}
probes:
  late-claim: {object: {get: persistentvolumeclaim/late, field: .status.phase}}
  late-pod: {object: {get: pod/late, field: .status.phase}}
  immediate-claim: {object: {get: persistentvolumeclaim/immediate, field: .status.phase}}
  immediate-pod: {object: {get: pod/immediate, field: .status.phase}}
  no-volume: {events: {object: Pod/late, message: find available persistent volumes}}
  conflict: {events: {object: Pod/immediate, message: node affinity}}
steps:
  # The pods come afterwards. If the scheduler tries one while its claim is being bound, it may never report the conflict.
  - name: one claim is bound at once
    do: {plant: workloads/claims-in-zone-b.yaml}
    within: 20s
    for: 2s
    expect: {late-claim.value: Pending, immediate-claim.value: Bound}
  - name: the zones do not meet
    when: {workers: 1}
    do: &pods {plant: workloads/pods-in-zone-b.yaml}
    within: 20s
    for: 20s
    expect:
      late-claim.value: Pending
      late-pod.value: Pending
      no-volume.seen: 1..
      immediate-claim.value: Bound
      immediate-pod.value: Pending
      conflict.seen: 1..
  - name: they meet
    when: {workers: 2}
    do: *pods
    within: 60s
    expect: {late-claim.value: Bound, late-pod.value: Running, immediate-claim.value: Bound, immediate-pod.value: Running}
