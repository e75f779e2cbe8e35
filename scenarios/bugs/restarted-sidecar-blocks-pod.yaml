# yaml-language-server: $schema=../schema.json
version: 1
about: >
  In a pod that is never to restart, as a Job's often is, a sidecar dies before its startup probe has passed.
  The kubelet restarts the sidecar but has stopped probing it, so the main container never starts.
  https://github.com/kubernetes/kubernetes/issues/132826
tags: [bug, kubelet]
# Sidecars are on by default from 1.29, so earlier releases cannot run this.
matrix: {kubernetes: [1.33.4, 1.34.3]}
probes:
  task: {pods: app=task}
  phase: {object: {get: pod/task, field: .status.phase}}
  restarts: {object: {get: pod/task, field: ".status.initContainerStatuses[0].restartCount"}}
  waiting: {object: {get: pod/task, field: ".status.containerStatuses[0].state.waiting.reason"}}
steps:
  - name: the sidecar is starting
    do:
      apply:
        objects:
          - apiVersion: v1
            kind: Pod
            metadata: {name: task, labels: {app: task}}
            spec:
              restartPolicy: Never
              terminationGracePeriodSeconds: 1
              initContainers:
                - name: proxy
                  image: unkind.local/tools:1
                  restartPolicy: Always
                  command: [sleep, "3600"]
                  startupProbe: {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 1, failureThreshold: 600}
                  # A restarted sidecar counts as dead until this ends, so a probe is sure to find it dead.
                  lifecycle: {postStart: {exec: {command: [sleep, "3"]}}}
              containers:
                - name: main
                  image: unkind.local/tools:1
                  command: [sleep, "3600"]
                  # The kubelet would set up the lost probe again, but stops at the first that it still has.
                  readinessProbe: {exec: {command: ["true"]}, periodSeconds: 1}
    within: 30s
    expect: {task.running: 1, waiting.value: PodInitializing}
  - name: it dies once
    do: {kill: {pods: app=task, container: proxy}}
    within: 30s
    for: 2s
    expect: {restarts.value: 1, task.running: 1}
  - name: its probe would pass
    do: {exec: {pods: app=task, container: proxy, run: touch /tmp/up}}
    within: 15s
    for: 10s
    expect: {phase.value: Running, task.ready: 1}
    broken:
      versions: {kubernetes: [">=1.29.0, <1.33.6", ">=1.34.0, <1.34.2"]}
      expect: {phase.value: Pending, waiting.value: PodInitializing, restarts.value: 1, task.running: 1}
