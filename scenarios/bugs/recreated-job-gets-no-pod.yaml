# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A Job is deleted and made again under its name before the Job controller has heard of the first one's pod. The
  controller goes on waiting for that pod, by the Job's name, and makes none for the new Job. In the control the
  second Job has another name.
  https://github.com/kubernetes/kubernetes/issues/131917
tags: [bug, controllers]
params: {second: report}
controls: [{second: other}]
probes:
  made: {calls: {client: &manager {component: kube-controller-manager}, verbs: create, resource: pods, namespace: default}}
  second: {pods: round=second, may-be-empty: true}
  jobs: {object: {get: jobs, selector: round=second}}
steps:
  - {name: the view of pods lags, do: {api-fault: {client: *manager, resource: pods, stall-watches: true}}}
  - name: the first Job gets its pod
    do: {kubectl: "create job report --image unkind.local/tools:1 -- true"}
    within: 10s
    for: 1s
    expect: {made.seen: 1}
  - {name: the view of Jobs lags, do: {api-fault: {client: *manager, resource: jobs, skip-events: true}}}
  - {name: the first Job is deleted, do: {kubectl: delete job report}}
  - name: the second is made
    do:
      apply:
        objects:
          - apiVersion: batch/v1
            kind: Job
            metadata: {name: $second, labels: &labels {round: second}}
            spec:
              template:
                metadata: {labels: *labels}
                spec:
                  restartPolicy: Never
                  containers: [{name: work, image: "unkind.local/tools:1", command: [sleep, "600"]}]
  - {name: the controller sees the second Job, heal: the view of Jobs lags, for: 5s}
  - {name: and the first one's pod, heal: the view of pods lags, for: 10s}
  - name: whether the second Job runs
    for: 15s
    expect: {jobs.count: 1, second.running: 1}
    broken:
      versions: {second: report}
      expect: {jobs.count: 1, second.running: 0}
