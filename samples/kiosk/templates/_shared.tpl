{{- define "spread" -}}
{topologyKey: {{ .key }}, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, matchLabelKeys: [pod-template-hash], labelSelector: {matchLabels: {app: {{ .app }} }}}
{{- end }}

{{- define "budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ .app }} }
spec: {maxUnavailable: {{ .unavailable }}, selector: {matchLabels: {app: {{ .app }} }}}
{{- end }}

{{/* An nginx with its Service. `page` and `live` say how it answers those two paths. */}}
{{- define "server" -}}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .app }} }
data:
  nginx.conf: |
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
      proxy_connect_timeout 2s;
      proxy_read_timeout 2s;
      server {
        listen 8080;
        location / { {{ .page }}; }
        location /live { {{ .live }}; }
        location /ready { return 200; }
      }
    }
---
apiVersion: v1
kind: Service
metadata: {name: {{ .app }} }
spec: {selector: {app: {{ .app }} }, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .app }} }
spec:
  replicas: {{ .replicas }}
  selector: {matchLabels: {app: {{ .app }} }}
  template:
    metadata: {labels: {app: {{ .app }} }}
    spec:
      securityContext: {runAsUser: 101}
      terminationGracePeriodSeconds: 5
      topologySpreadConstraints:
        - {{ include "spread" (dict "app" .app "key" "kubernetes.io/hostname") }}
        - {{ include "spread" (dict "app" .app "key" "topology.kubernetes.io/zone") }}
      containers:
        - name: nginx
          image: unkind.local/nginx:1.26
          command: [nginx, -e, stderr, -c, /conf/nginx.conf]
          resources: {requests: {cpu: 100m}}
          readinessProbe: {httpGet: {port: 8080, path: /ready}, periodSeconds: 1}
          livenessProbe: {httpGet: {port: 8080, path: /live}, periodSeconds: 3}
          {{- if not .stopsAtOnce }}
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          {{- end }}
          volumeMounts: [{name: conf, mountPath: /conf}, {name: tmp, mountPath: /tmp}]
      volumes: [{name: conf, configMap: {name: {{ .app }} }}, {name: tmp, emptyDir: {}}]
{{- end }}
