{{- if .Values.evaluation.enabled }}
{{- $release := .Release.Name }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (print $release "-evaluation")).data | default dict }}
{{- $made := dict }}
{{- range list "adminKey" "databasePassword" "redisPassword" "s3SecretAccessKey" }}
  {{- $_ := set $made . (get $kept . | b64dec | default (randAlphaNum 40)) }}
{{- end }}
{{- $_ := set $made "s3AccessKeyId" "voxlane" }}
{{- $_ := set $made "databaseUrl" (printf "postgresql://voxlane:%s@%s-postgresql:5432/voxlane" $made.databasePassword $release) }}
{{- $_ := set $made "redisUrl" (printf "redis://:%s@%s-redis:6379/0" $made.redisPassword $release) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "evaluation") | nindent 2 }}
  # The volumes outlive the release, and would be no use without their passwords.
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- range $key, $value := $made }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
{{- end }}
