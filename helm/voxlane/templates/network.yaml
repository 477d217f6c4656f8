{{/* Lets the release's components "from", or else the "peers", reach "ports" of the components "to". */}}
{{- define "voxlane.allow" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "voxlane.metadata" . | nindent 2 }}
spec:
  podSelector:
    {{- include "voxlane.any" (dict "root" .root "components" .to) | nindent 4 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        {{- range .ports }}
        - port: {{ . }}
        {{- end }}
      {{- if or .from .peers }}
      from:
        {{- with .from }}
        - podSelector:
            {{- include "voxlane.any" (dict "root" $.root "components" .) | nindent 12 }}
        {{- end }}
        {{- with .peers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $services := list "gateway" "scheduler" "chores" "vad" "acoustic" "decoder" "punct" "live" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "closed") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "voxlane.selector" (dict "root" $) | nindent 6 }}
  policyTypes: [Ingress]
{{- $tests := empty .gatewayFrom | ternary list (list "test") }}
{{- include "voxlane.allow" (dict "root" $ "component" "gateway" "to" (list "gateway") "ports" (list 8000) "from" $tests "peers" .gatewayFrom) }}
{{- include "voxlane.allow" (dict "root" $ "component" "live" "to" (list "live") "ports" (list 8000) "from" (list "gateway")) }}
{{- include "voxlane.allow" (dict "root" $ "component" "triton" "to" (list "triton") "ports" (list 8001) "from" (list "acoustic" "decoder")) }}
{{- with .monitoringFrom }}
{{- include "voxlane.allow" (dict "root" $ "component" "metrics" "to" $services "ports" (list 8000) "peers" .) }}
{{- include "voxlane.allow" (dict "root" $ "component" "triton-metrics" "to" (list "triton") "ports" (list 8002) "peers" .) }}
{{- end }}
{{- if $.Values.evaluation.enabled }}
{{- $clients := concat $services (list "triton" "ledger" "topics" "models" "kafka") }}
{{- include "voxlane.allow" (dict "root" $ "component" "evaluation" "to" (list "kafka" "postgresql" "redis" "s3") "ports" (list "server") "from" $clients) }}
{{- end }}
{{- with .serverEgress }}
---
# The gateway, the VAD and chores fetch audio and send callbacks, and the scheduler calls the API server.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "egress") | nindent 2 }}
spec:
  podSelector:
    {{- include "voxlane.any" (dict "root" $ "components" (list "acoustic" "decoder" "punct" "live" "triton")) | nindent 4 }}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - podSelector:
            matchLabels:
              {{- include "voxlane.selector" (dict "root" $) | nindent 14 }}
    {{- toYaml . | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
