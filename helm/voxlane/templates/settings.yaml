{{- if not (regexMatch "^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$" .Release.Name) }}
{{- fail "name the release with up to 40 lower-case letters, digits and hyphens, starting with a letter" }}
{{- end }}
{{- $_ := include "voxlane.settings" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "settings") | nindent 2 }}
data:
  {{- include "voxlane.environment" . | nindent 2 }}
