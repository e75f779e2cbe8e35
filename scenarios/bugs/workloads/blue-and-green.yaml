# Two servers that answer with their own name, and a Service that leads to the first.
apiVersion: v1
kind: ConfigMap
metadata: {name: nginx}
data:
  name.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    events {}
    http {
      client_body_temp_path /tmp/body;
      proxy_temp_path /tmp/proxy;
      fastcgi_temp_path /tmp/fastcgi;
      uwsgi_temp_path /tmp/uwsgi;
      scgi_temp_path /tmp/scgi;
      access_log off;
      keepalive_requests 100000;
      server { listen 8080; return 200 $hostname; }
    }
---
apiVersion: v1
kind: Pod
metadata: {name: blue, labels: {colour: blue}}
spec:
  securityContext: {runAsUser: 101}
  containers:
    - name: nginx
      image: unkind.local/nginx:1.26
      command: [nginx, -e, stderr, -c, /conf/name.conf]
      resources: {requests: {cpu: 100m}}
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
      volumeMounts: [{name: conf, mountPath: /conf}, {name: tmp, mountPath: /tmp}]
  volumes: [{name: conf, configMap: {name: nginx}}, {name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Pod
metadata: {name: green, labels: {colour: green}}
spec:
  securityContext: {runAsUser: 101}
  containers:
    - name: nginx
      image: unkind.local/nginx:1.26
      command: [nginx, -e, stderr, -c, /conf/name.conf]
      resources: {requests: {cpu: 100m}}
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
      volumeMounts: [{name: conf, mountPath: /conf}, {name: tmp, mountPath: /tmp}]
  volumes: [{name: conf, configMap: {name: nginx}}, {name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: site}
spec: {selector: {colour: blue}, ports: [{port: 80, targetPort: 8080}]}
