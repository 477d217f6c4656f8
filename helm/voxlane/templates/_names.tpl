{{/* Most templates take (dict "root" $ "component" NAME), and for a pool's workers "pool". */}}

{{- define "voxlane.name" -}}
{{ compact (list .root.Release.Name .pool .component) | join "-" }}
{{- end }}

{{- define "voxlane.selector" -}}
app.kubernetes.io/name: voxlane
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .component }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- with .pool }}
voxlane/pool: {{ . | quote }}
{{- end }}
{{- end }}

{{- define "voxlane.metadata" -}}
name: {{ .name | default (include "voxlane.name" .) }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "voxlane.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  {{- with .labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Selects the release's Pods of several "components". */}}
{{- define "voxlane.any" -}}
matchLabels:
  {{- include "voxlane.selector" (dict "root" .root) | nindent 2 }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: {{ toJson .components }}}
{{- end }}

{{- define "voxlane.image" -}}
{{- $tagged := ternary .image (printf "%s:%s" .image .root.Chart.AppVersion) (contains ":" (base .image)) -}}
image: {{ compact (list .root.Values.imageRegistry $tagged) | join "/" | quote }}
imagePullPolicy: {{ .root.Values.imagePullPolicy }}
{{- end }}

{{/* A file of the chart, with its queries confined to this release. */}}
{{- define "voxlane.scoped" -}}
{{- $scope := printf "job='%s-metrics',namespace='%s'" .root.Release.Name .root.Release.Namespace -}}
{{ .root.Files.Get .file | replace "job='voxlane'" $scope }}
{{- end }}
