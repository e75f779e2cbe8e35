# A StatefulSet whose pods note each of their starts on the node, where the count outlives them.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: database}
spec:
  replicas: 1
  serviceName: database
  selector: {matchLabels: {app: database}}
  template:
    metadata: {labels: {app: database}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          image: unkind.local/tools:1
          command: [sh, -c, 'echo started >>"/starts/$HOSTNAME"; exec sleep 3600']
          volumeMounts: [{name: starts, mountPath: /starts}]
      volumes: [{name: starts, hostPath: {path: /var/lib/starts, type: DirectoryOrCreate}}]
