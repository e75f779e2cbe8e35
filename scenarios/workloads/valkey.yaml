# A Valkey primary and its replica on two workers, and a pod for their clients on the control plane.
apiVersion: v1
kind: Pod
metadata: {name: primary, labels: {app: valkey, role: primary}}
spec:
  nodeName: worker
  containers:
    - name: valkey
      image: unkind.local/valkey:8.1
      command: [valkey-server, --protected-mode, "no", --save, "", --repl-diskless-sync-delay, "0"]
      readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: replica, labels: {app: valkey, role: replica}}
spec:
  nodeName: worker-2
  containers:
    - name: valkey
      image: unkind.local/valkey:8.1
      command: [valkey-server, --protected-mode, "no", --save, "", --replicaof, primary, "6379"]
      # It is ready once it holds a copy.
      readinessProbe:
        exec: {command: [sh, -c, 'case $(valkey-cli role) in *connected*) ;; *) exit 1 ;; esac']}
        periodSeconds: 1
        failureThreshold: 600
---
apiVersion: v1
kind: Pod
metadata: {name: caller, labels: {app: caller}}
spec:
  nodeName: control-plane
  containers:
    - {name: caller, image: "unkind.local/valkey:8.1", command: [sleep, infinity]}
---
apiVersion: v1
kind: Service
metadata: {name: primary}
spec: {selector: {app: valkey, role: primary}, ports: [{port: 6379}]}
---
apiVersion: v1
kind: Service
metadata: {name: replica}
spec: {selector: {app: valkey, role: replica}, ports: [{port: 6379}]}
