apiVersion: v1
kind: Namespace
metadata: {name: webhook}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhook}
spec:
  replicas: 1
  selector: {matchLabels: {app: webhook}}
  template:
    metadata: {labels: {app: webhook}}
    spec:
      containers:
        - name: webhook
          image: unkind.local/tools:1
          command: [/opt/unkind/agent, '"webhook"']
          resources: {requests: {cpu: 100m}}
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
          volumeMounts:
            - {name: agent, mountPath: /opt/unkind, readOnly: true}
            - {name: tls, mountPath: /tls}
      volumes:
        - {name: agent, hostPath: {path: /opt/unkind}}
        - {name: tls, secret: {secretName: webhook}}
---
apiVersion: v1
kind: Service
metadata: {name: webhook}
spec:
  selector: {app: webhook}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: webhook}
webhooks:
  - name: inject.unkind.local
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 2
    objectSelector: {matchLabels: {inject: "true"}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    clientConfig:
      service: {name: webhook, namespace: webhook}
      caBundle: $authority
