{{- $env := list }}
{{- if .Values.autoscaler.enabled }}
  {{- $own := dict "RELEASE" .Release.Name "NAMESPACE" .Release.Namespace "POLICY" (include "voxlane.policy" .) }}
  {{- with .Values.autoscaler.leaseSeconds }}{{ $_ := set $own "LEASE_SECONDS" (toJson .) }}{{ end }}
  {{- range $name, $value := $own }}
    {{- $env = append $env (dict "name" (print "VOXLANE_AUTOSCALER_" $name) "value" $value) }}
  {{- end }}
{{- end }}
{{- include "voxlane.service" (dict "root" $ "component" "scheduler" "replicas" .Values.scheduler.replicas "env" $env) }}
