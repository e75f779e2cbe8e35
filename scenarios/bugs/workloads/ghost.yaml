# A pod that a kubelet can start with no further help from an API server: no token and no volumes.
apiVersion: v1
kind: Pod
metadata: {name: ghost, labels: {app: ghost}}
spec:
  nodeName: control-plane
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 1
  containers: [{name: idle, image: unkind.local/tools:1, command: [sleep, "3600"]}]
