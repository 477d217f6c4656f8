{{- $labels := .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
apiVersion: v1
kind: Service
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "voxlane.selector" (dict "root" $) | nindent 4 }}
    voxlane/metrics: "true"
  ports: [{name: metrics, port: 8000, targetPort: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "metrics" "labels" $labels) | nindent 2 }}
spec:
  selector:
    {{- include "voxlane.any" (dict "root" $ "components" (list "metrics" "triton")) | nindent 4 }}
  endpoints: [{port: metrics, interval: 30s}]
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "alerts" "labels" $labels) | nindent 2 }}
spec:
  {{- $rules := include "voxlane.scoped" (dict "root" $ "file" "files/alerts.yaml") | fromYaml }}
  {{- /* The last group is the autoscaler's. */}}
  groups:
    {{- ternary $rules.groups (initial $rules.groups) .Values.autoscaler.enabled | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "dashboard" "labels" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  {{- $dashboard := dict "title" (printf "voxlane: %s/%s" .Release.Namespace .Release.Name) "schemaVersion" 39 "refresh" "30s" }}
  {{- $source := dict "type" "prometheus" "uid" "${source}" }}
  {{- $panels := list }}
  {{- range $n, $panel := include "voxlane.scoped" (dict "root" $ "file" "files/panels.yaml") | fromYamlArray }}
    {{- $panels = append $panels (dict
      "id" (add1 $n) "type" "timeseries" "title" .title "datasource" $source
      "gridPos" (dict "x" (mul 8 (mod $n 3)) "y" (mul 8 (div $n 3)) "w" 8 "h" 8)
      "fieldConfig" (dict "defaults" (dict "unit" .unit "min" 0) "overrides" list)
      "targets" (list (dict "refId" "A" "datasource" $source "expr" .expr "legendFormat" .legend))
    ) }}
  {{- end }}
  {{- $variables := dict "list" (list (dict "name" "source" "label" "Source" "type" "datasource" "query" "prometheus")) }}
  {{- $_ := merge $dashboard (dict "panels" $panels "templating" $variables "time" (dict "from" "now-24h" "to" "now")) }}
  {{ .Release.Namespace }}-{{ .Release.Name }}.json: {{ toJson $dashboard | quote }}
{{- end }}
