# One pod that ends with status 0 when it is told to, and one that has to be killed.
apiVersion: apps/v1
kind: Deployment
metadata: {name: tidy}
spec:
  selector: {matchLabels: {app: tidy}}
  template:
    metadata: {labels: {app: tidy, tier: shop}}
    spec:
      containers:
        - name: tidy
          image: unkind.local/tools:1
          command: [sh, -c, "trap 'exit 0' TERM; sleep 3600 & wait"]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: deaf}
spec:
  selector: {matchLabels: {app: deaf}}
  template:
    metadata: {labels: {app: deaf, tier: shop}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: deaf, image: unkind.local/tools:1, command: [sleep, "3600"]}]
---
# Critical pods are ended last. This one keeps the node up until the kubelet has reported the others.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: last}
spec:
  selector: {matchLabels: {app: last}}
  template:
    metadata: {labels: {app: last}}
    spec:
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 4
      containers: [{name: last, image: unkind.local/tools:1, command: [sleep, "3600"]}]
