# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A pod mounts one claim through two of its volumes. The kubelet mounts the disk once, remembers it under one name,
  and waits for ever for the other. In the control both mounts use the same volume.
  https://github.com/kubernetes/kubernetes/issues/132921
tags: [bug, kubelet, disk]
params: {second: logs}
controls: [{second: data}]
setup:
  - apply:
      objects:
        - apiVersion: v1
          kind: PersistentVolumeClaim
          metadata: {name: files}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 16Mi}}}
probes:
  app: {pods: app=files, may-be-empty: true}
  waiting: {object: {get: pod/files, field: ".status.containerStatuses[0].state.waiting.reason"}, may-be-empty: true}
  mounted: {command: {node: control-plane, run: grep -q volumes/kubernetes.io~csi /proc/mounts}, baseline: false}
steps:
  - name: a pod with two mounts
    do:
      plant:
        objects:
          - apiVersion: v1
            kind: Pod
            metadata: {name: files, labels: {app: files}}
            spec:
              terminationGracePeriodSeconds: 1
              containers:
                - name: files
                  image: unkind.local/tools:1
                  command: [sleep, "3600"]
                  volumeMounts: [{name: data, mountPath: /data}, {name: $second, mountPath: /logs}]
              # The kubelet passes over a volume that nothing mounts.
              volumes:
                - {name: data, persistentVolumeClaim: {claimName: files}}
                - {name: logs, persistentVolumeClaim: {claimName: files}}
    within: 40s
    for: 15s
    expect: {mounted.status: 0, app.ready: 1}
    broken:
      versions: {second: logs, kubernetes: "<1.35"}
      expect: {mounted.status: 0, app.running: 0, waiting.value: ContainerCreating}
