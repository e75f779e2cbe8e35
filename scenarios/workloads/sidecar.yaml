# One workload that the webhook must see, and one that it does not.
apiVersion: apps/v1
kind: Deployment
metadata: {name: sidecar}
spec:
  selector: {matchLabels: {app: sidecar}}
  template:
    metadata: {labels: {app: sidecar, inject: "true"}}
    spec:
      containers: [{name: idle, image: "unkind.local/tools:1", command: [sleep, 1d]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: plain}}
  template:
    metadata: {labels: {app: plain}}
    spec:
      containers: [{name: idle, image: "unkind.local/tools:1", command: [sleep, 1d]}]
