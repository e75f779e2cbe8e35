# The payment service. It runs on the control plane, where no example takes it down.
apiVersion: v1
kind: Pod
metadata: {name: payments, labels: {app: payments}}
spec:
  nodeName: control-plane
  securityContext: {runAsUser: 101}
  containers:
    - name: nginx
      image: unkind.local/nginx:1.26
      command: [nginx, -e, stderr, -c, /conf/payments.conf]
      resources: {requests: {cpu: 100m}}
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
      volumeMounts: [{name: conf, mountPath: /conf}, {name: tmp, mountPath: /tmp}]
  volumes: [{name: conf, configMap: {name: nginx}}, {name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: payments}
spec: {selector: {app: payments}, ports: [{port: 80, targetPort: 8080}]}
