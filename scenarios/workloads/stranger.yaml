# Another controller, which stamps the Service `web` every second.
apiVersion: v1
kind: ServiceAccount
metadata: {name: stranger}
---
apiVersion: v1
kind: Pod
metadata: {name: stranger}
spec:
  serviceAccountName: stranger
  terminationGracePeriodSeconds: 1
  containers:
    - name: stranger
      image: unkind.local/tools:1
      command: [sh, -c, "while sleep 1; do kubectl annotate --overwrite service web seen=`date +%s`; done"]
      resources: {requests: {cpu: 100m}}
      volumeMounts: [{name: kubectl, mountPath: /usr/local/bin/kubectl}]
  volumes: [{name: kubectl, hostPath: {path: /usr/bin/kubectl}}]
