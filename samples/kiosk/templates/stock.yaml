# The stock service.
{{- $replicas := ternary 1 2 .Values.stock.isAlone }}
{{- $live := ternary "proxy_pass https://kubernetes.default.svc/livez" "return 200" .Values.stock.livesByApi }}
{{ include "server" (dict "app" "stock" "replicas" $replicas "page" "return 200 tea" "live" $live) }}
---
{{ include "budget" (dict "app" "stock" "unavailable" (ternary 0 1 .Values.stock.cannotBeEvicted)) }}
