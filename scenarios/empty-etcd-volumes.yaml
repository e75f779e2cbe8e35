# yaml-language-server: $schema=schema.json
version: 1
about: >
  One report feared that a CSI driver deletes volumes when the API server comes up on an empty etcd, and another
  answered that it does nothing. It does nothing: the data is whole before the restore and after it, though the
  kubelet kills the pod. In the control the claim is deleted instead, and the disk goes. The driver is unkind's own. It
  deletes only the disk of a volume that is released, so this says nothing of a driver that collects orphans.
tags: [incident, etcd, disk]
params: {gone: etcd}
controls: [{gone: claim}]
cluster: {workers: 1, external-etcd: 1}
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
  volumes: {object: {get: persistentvolumes}}
  disks: {command: {run: "sh -c 'ls /opt/unkind-disks | grep image | wc -l'"}}
steps:
  - name: etcd is empty
    when: {gone: etcd}
    do: etcd-empty
  - name: the API server knows no volume, and the data is whole
    when: {gone: etcd}
    do: {restart: kube-apiserver}
    within: 60s
    for: 15s
    expect: {volumes.count: 0, disks.output: 1, data.errors: 0, data.lost: 0}
  - name: the kubelet kills the pod, and the disk stays
    when: {gone: etcd}
    do: {restart: {component: kubelet, node: worker}}
    within: 40s
    expect: {files.running: 0, disks.output: 1}
  - name: after the restore the data is whole
    when: {gone: etcd}
    heal: etcd is empty
    within: 120s
    for: 10s
    expect: {volumes.count: 1, files.running: 1, data.errors: 0, data.lost: 0, data.acknowledged: 20..}
  - name: deleting the claim does delete the disk
    when: {gone: claim}
    do: [{delete: deployment/files}, {delete: persistentvolumeclaim/files}]
    within: 60s
    expect: {volumes.count: 0, disks.output: 0}
