# An admission webhook for the shop's pods. Its program is the one that unkind mounts on every node.
{{- $authority := genCA "kiosk" 2 }}
{{- $pair := genSignedCert "gate" nil (list (printf "gate.%s.svc" .Release.Namespace)) 2 $authority }}
apiVersion: v1
kind: Secret
metadata: {name: gate}
data: {tls.crt: {{ b64enc $pair.Cert }}, tls.key: {{ b64enc $pair.Key }} }
---
apiVersion: v1
kind: Service
metadata: {name: gate}
spec: {selector: {app: gate}, ports: [{port: 443, targetPort: 8443}]}
---
{{ include "budget" (dict "app" "gate" "unavailable" 1) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate}
spec:
  replicas: 2
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec:
      terminationGracePeriodSeconds: 5
      topologySpreadConstraints:
        - {{ include "spread" (dict "app" "gate" "key" "kubernetes.io/hostname") }}
      {{- if .Values.gate.prefersOneZone }}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [north]}]}
      {{- else }}
        - {{ include "spread" (dict "app" "gate" "key" "topology.kubernetes.io/zone") }}
      {{- end }}
      containers:
        - name: gate
          image: unkind.local/tools:1
          command: [/opt/unkind/agent, '"webhook"']
          resources: {requests: {cpu: 100m}}
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          {{- if .Values.gate.isReadyIfItListens }}
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
          {{- else }}
          readinessProbe: {httpGet: {port: 8443, scheme: HTTPS}, periodSeconds: 1}
          {{- end }}
          {{- if .Values.gate.livesByDns }}
          livenessProbe: {exec: {command: [nslookup, kubernetes.default.svc.cluster.local]}, periodSeconds: 3}
          {{- end }}
          volumeMounts: [{name: agent, mountPath: /opt/unkind, readOnly: true}, {name: tls, mountPath: /tls}]
      volumes: [{name: agent, hostPath: {path: /opt/unkind}}, {name: tls, secret: {secretName: gate}}]
---
# The webhook is registered only once its pods answer, or the first of them could never be made.
apiVersion: batch/v1
kind: Job
metadata:
  name: await-gate
  annotations: {helm.sh/hook: post-install, helm.sh/hook-weight: "-1"}
spec:
  activeDeadlineSeconds: 120
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: wait, image: "unkind.local/tools:1", command: [sh, -c, "until nc -w 1 $GATE_SERVICE_HOST 443 -e true; do sleep 0.2; done"]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: gate
  annotations: {helm.sh/hook: post-install}
webhooks:
  - name: gate.kiosk.example
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 2
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }} }}
    {{- if not .Values.gate.admitsItself }}
    objectSelector: {matchExpressions: [{key: app, operator: NotIn, values: [gate]}]}
    {{- end }}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    clientConfig:
      service: {name: gate, namespace: {{ .Release.Namespace }} }
      caBundle: {{ b64enc $authority.Cert }}
