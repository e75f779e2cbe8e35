# A pod in which kubectl uses the pod's own token.
apiVersion: v1
kind: Pod
metadata: {name: user, labels: {app: user}}
spec:
  containers:
    - name: user
      image: unkind.local/tools:1
      command: [sleep, infinity]
      volumeMounts: [{name: kubectl, mountPath: /usr/local/bin/kubectl}]
  volumes: [{name: kubectl, hostPath: {path: /usr/bin/kubectl}}]
