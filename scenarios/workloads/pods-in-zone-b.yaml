# A pod for each claim of claims-in-zone-b.yaml.
apiVersion: v1
kind: Pod
metadata: {name: late}
spec:
  containers:
    - {name: main, image: "unkind.local/tools:1", command: [sleep, infinity], volumeMounts: [{name: data, mountPath: /data}]}
  volumes: [{name: data, persistentVolumeClaim: {claimName: late}}]
---
apiVersion: v1
kind: Pod
metadata: {name: immediate}
spec:
  containers:
    - {name: main, image: "unkind.local/tools:1", command: [sleep, infinity], volumeMounts: [{name: data, mountPath: /data}]}
  volumes: [{name: data, persistentVolumeClaim: {claimName: immediate}}]
