# What the examples share: a shop in three zones. Its web servers pass each order on to a payment service, and a
# store of three etcd members elects a leader.
cluster: {workers: 3, zones: [a, b, c]}
params: {pre-stop: "0"}
setup:
  - addon: ingress
  - tls-secret: {name: shop, hosts: shop.example}
  - apply: [nginx.yaml, payments.yaml, store.yaml]
  - apply:
      path: web.yaml
      # Written here, so that a parameter can reach into it.
      objects:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec:
            replicas: 3
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec:
                securityContext: {runAsUser: 101}
                topologySpreadConstraints:
                  - maxSkew: 1
                    topologyKey: topology.kubernetes.io/zone
                    whenUnsatisfiable: DoNotSchedule
                    nodeTaintsPolicy: Honor
                    matchLabelKeys: [pod-template-hash]
                    labelSelector: {matchLabels: {app: web}}
                containers:
                  - name: nginx
                    image: unkind.local/nginx:1.26
                    command: [nginx, -e, stderr, -c, /conf/web.conf]
                    resources: {requests: {cpu: 100m}}
                    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
                    lifecycle: {preStop: {exec: {command: [sleep, $pre-stop]}}}
                    volumeMounts: [{name: conf, mountPath: /conf}, {name: tmp, mountPath: /tmp}]
                volumes: [{name: conf, configMap: {name: nginx}}, {name: tmp, emptyDir: {}}]
probes:
  orders:
    http:
      ingress: /orders
      host: shop.example
      tls: true
      keep-alive: true
      headers: {content-type: application/json}
      body: '{"item": "tea"}'
      matching: paid
    every: 50ms
    timeout: 2s
  web: {pods: app=web}
