apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: null}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, version: "1"}}
    spec:
      affinity: null
      nodeSelector: {pool: front}
      containers:
        - {name: exporter, image: exporter, ports: [{containerPort: 9100}]}
        - name: web
          image: web
          ports: [{name: http, containerPort: 8080}]
          resources: {limits: {cpu: 1}}
          envFrom: [{secretRef: {name: web}}]
          livenessProbe: {httpGet: {port: http, path: /live}, periodSeconds: 5}
      volumes: [{name: key, secret: {secretName: key, defaultMode: 0400}}]
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {STORE: "redis://db-0.db.data:6379/0"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {minReplicas: 3, maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: web}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: front}
spec: {minAvailable: 100%, selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{name: metrics, port: 9100}, {name: http, port: 80, targetPort: http}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - host: "*.shop.example"
      http: {paths: [{path: /shop(/|$)(.*), backend: {service: {name: web, port: {name: http}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: data}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: "valkey/valkey:8", livenessProbe: {exec: {command: [valkey-cli, ping]}}}]
  volumeClaimTemplates: [{metadata: {name: data}}]
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: data}
spec: {clusterIP: None, selector: {app: db}, ports: [{port: 6379}]}
---
apiVersion: v1
kind: Service
metadata: {name: primary, namespace: data}
spec: {selector: {app: db, statefulset.kubernetes.io/pod-name: db-0}, ports: [{port: 6379}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec: {containers: [{name: gate, image: gate}]}
---
apiVersion: v1
kind: Service
metadata: {name: gate}
spec: {selector: {app: gate}, ports: [{port: 443, targetPort: 8443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: gate.shop.example
    objectSelector: {matchExpressions: [{key: trusted, operator: DoesNotExist}]}
    rules: [{operations: ["*"], resources: [pods]}]
    clientConfig: {service: {name: gate, namespace: default}}
