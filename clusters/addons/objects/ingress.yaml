apiVersion: v1
kind: Namespace
metadata: {name: ingress}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: ingress}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: traefik}
rules:
  - apiGroups: ["", discovery.k8s.io, networking.k8s.io]
    resources: [services, secrets, nodes, endpointslices, ingresses, ingressclasses]
    verbs: [get, list, watch]
  # For the Gateway API, which is turned on if the scenario brings its kinds.
  - {apiGroups: [""], resources: [namespaces, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traefik}
subjects: [{kind: ServiceAccount, name: traefik, namespace: ingress}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik, namespace: ingress}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: traefik}}
  template:
    metadata: {labels: {app: traefik}}
    spec:
      serviceAccountName: traefik
      hostNetwork: true
      nodeSelector: {kubernetes.io/hostname: $ingress-node}
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      terminationGracePeriodSeconds: 1
      containers:
        - name: traefik
          image: $traefik
          command: [traefik]
          args:
            - --entrypoints.web.address=:80
            - --entrypoints.websecure.address=:443
            - --entrypoints.websecure.http.tls
            - --providers.kubernetesingress
            # A Service without endpoints gives 503, as other controllers do, and not 404.
            - --providers.kubernetesingress.allowemptyservices
            # Otherwise changes wait two seconds, which would be added to every recovery.
            - --providers.providersthrottleduration=0s
            - --global.checknewversion=false
            - --global.sendanonymoususage=false
            - --log.level=INFO
            - --log.nocolor
          resources: {requests: {cpu: 200m}}
          startupProbe: {tcpSocket: {port: 80}, periodSeconds: 1, failureThreshold: 120}
