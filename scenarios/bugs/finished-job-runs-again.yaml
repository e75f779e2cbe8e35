# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A Job's only pod succeeds while the Job controller's view of Jobs lags. The controller marks the Job complete and
  releases the pod. In its old view the Job then has neither a success nor a pod, so it runs the work a second time.
  https://github.com/kubernetes/kubernetes/issues/130103
tags: [bug, controllers]
matrix: {kubernetes: [1.33.4, 1.34.3]}
probes:
  active: {object: {get: job/once, field: .status.active}}
  done: {object: {get: job/once, field: .status.succeeded}}
  made: {calls: {client: &manager {component: kube-controller-manager}, verbs: create, resource: pods, namespace: default}}
steps:
  - name: the Job runs
    do: {apply: workloads/quiet-job.yaml}
    within: 5s
    for: 3s
    expect: {active.value: 1, made.seen: 1}
  - name: it ends while the controller's view lags
    do: {api-fault: {client: *manager, resource: jobs, stall-watches: true}}
    for: 20s
    expect: {made.seen: 0}
    broken:
      versions: {kubernetes: "<1.34"}
      expect: {made.seen: 1..}
  - {name: it had succeeded, heal: it ends while the controller's view lags, within: 30s, for: 2s, expect: {done.value: 1}}
