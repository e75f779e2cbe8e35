# A pod that only stays up.
apiVersion: v1
kind: Pod
metadata: {name: idle, labels: {app: idle}}
spec:
  terminationGracePeriodSeconds: 1
  containers: [{name: idle, image: unkind.local/tools:1, command: [sleep, "3600"]}]
