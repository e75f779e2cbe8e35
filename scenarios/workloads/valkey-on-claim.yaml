# One Valkey that keeps its log on a claim, and a pod for its clients on the control plane.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: valkey}
spec:
  serviceName: valkey
  selector: {matchLabels: {app: valkey}}
  template:
    metadata: {labels: {app: valkey}}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: valkey
          image: unkind.local/valkey:8.1
          workingDir: /data
          command:
            - sh
            - -c
            - |
              test ! -d appendonlydir || echo y | valkey-check-aof --fix appendonlydir/appendonly.aof.manifest
              exec valkey-server --protected-mode no --save '' --appendonly yes --appendfsync always
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: valkey}
spec: {selector: {app: valkey}, ports: [{port: 6379}]}
---
apiVersion: v1
kind: Pod
metadata: {name: caller, labels: {app: caller}}
spec:
  nodeName: control-plane
  containers:
    - {name: caller, image: "unkind.local/valkey:8.1", command: [sleep, infinity]}
