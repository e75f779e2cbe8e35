# yaml-language-server: $schema=schema.json
version: 1
about: >
  A node dies with a volume attached, and the pod that replaces its own waits for that volume on another node.
  The out-of-service taint frees it, with every synced write. In the control nobody sets the taint, and the pod
  goes on waiting. The CSI driver is unkind's own.
tags: [disk, node]
params: {taint: true}
controls: [{taint: false}]
cluster: {workers: 2}
setup:
  - apply: workloads/files-on-claim.yaml
probes:
  data:
    store:
      pod: app=files
      write: sh -c 'cd /data && echo $VALUE >$VALUE && sync $VALUE && mv $VALUE $KEY && sync .'
      read: sh -c 'test ! -e /data/$KEY || cat /data/$KEY'
    every: 500ms
  files: {pods: app=files}
  attached: {object: {get: volumeattachments, field: .spec.nodeName}}
  waiting: {events: {reason: FailedAttachVolume, message: Multi-Attach}}
steps:
  - name: all is well
    expect: {attached.value: worker, data.acknowledged: 1..}
  - name: the node dies, and keeps its volume
    do: {node-stop: worker}
    within: 90s
    expect: {waiting.seen: 1.., files.running: 0, attached.value: worker}
  - name: the taint frees it
    when: {taint: true}
    do: {kubectl: "taint node worker node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"}
    within: 60s
    for: 10s
    expect: {attached.value: worker-2, files.running: 1, data.errors: 0, data.lost: 0}
  - name: without it the pod waits
    when: {taint: false}
    for: 40s
    expect: {attached.value: worker, files.running: 0}
