# The shop's front, which asks the stock service for every page.
{{- $ask := "proxy_pass http://stock" }}
{{- $live := ternary "proxy_pass http://stock/ready" "return 200" .Values.web.livesByStock }}
{{ include "server" (dict "app" "web" "replicas" 2 "page" $ask "live" $live "stopsAtOnce" .Values.web.stopsAtOnce) }}
---
{{ include "budget" (dict "app" "web" "unavailable" 1) }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: nginx
  rules:
    - host: kiosk.example
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
