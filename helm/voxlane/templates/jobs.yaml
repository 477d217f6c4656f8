{{/*
These are not hooks: before an install the evaluation servers do not exist, and after it `--wait` would be waiting for
services that need them. Each is named for what it would do, so it runs again exactly when that changes.
*/}}
{{- define "voxlane.job" }}
{{- $containers := list }}
{{- range $args := .steps }}
  {{- $step := merge (dict "container" (index $args 1) "args" $args) $ }}
  {{- $containers = append $containers (include "voxlane.container" $step | fromYaml) }}
{{- end }}
{{- $template := include "voxlane.pod" . | fromYaml }}
{{- $volumes := concat (include "voxlane.volumes" . | fromYamlArray) (.volumes | default list) }}
{{- $_ := merge $template.spec (dict "restartPolicy" "OnFailure" "volumes" $volumes) }}
{{- $_ := merge $template.spec (dict "initContainers" (initial $containers) "containers" (list (last $containers))) }}
{{- $name := printf "%s-%s" (include "voxlane.name" .) (toJson $template | sha256sum | trunc 8) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "voxlane.metadata" (merge (dict "name" $name) .) | nindent 2 }}
spec:
  backoffLimit: 20
  template:
    {{- toYaml $template | nindent 4 }}
{{- end }}

{{- $declared := dict }}
{{- $keys := list }}
{{- range $pool, $business := .Values.businesses }}
  {{- $business = $business | default dict }}
  {{- $name := dig "name" $pool $business }}
  {{- if hasKey $declared $name }}{{ fail (printf "two entries of businesses are named %s" $name) }}{{ end }}
  {{- $entry := dict "terms" (deepCopy $.Values.defaultTerms) }}
  {{- range $term, $value := $business.terms }}{{ $_ := set $entry.terms $term $value }}{{ end }}
  {{- with $business.keySecret }}
    {{- $_ := set $entry "key_variable" (print "FIRST_KEY_" (replace "-" "_" $pool | upper)) }}
    {{- $keys = append $keys (dict "name" $entry.key_variable "valueFrom" (dict "secretKeyRef" .)) }}
  {{- end }}
  {{- $_ := set $declared $name $entry }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" "businesses") | nindent 2 }}
data:
  businesses.json: {{ toJson $declared | quote }}

{{- $migrate := list "cluster" "migrate" }}
{{- include "voxlane.job" (dict
  "root" $ "component" "ledger" "own" .Values.setup "env" $keys
  "steps" (list $migrate (list "business" "apply" "/config/businesses.json"))
  "checksum" (print (include "voxlane.environment" .) (toJson $declared))
  "mounts" (list (dict "name" "businesses" "mountPath" "/config"))
  "volumes" (list (dict "name" "businesses" "configMap" (dict "name" (print .Release.Name "-businesses"))))
) }}

{{- include "voxlane.job" (dict "root" $ "component" "topics" "own" .Values.setup "steps" (list (list "cluster" "topics"))) }}

{{- $publish := concat (list "model" "publish" "--precision" (ternary "fp16" "int8" .Values.triton.gpu)) .Values.models }}
{{- include "voxlane.job" (dict
  "root" $ "component" "models" "own" .Values.modelImport "steps" (list $migrate (list "cluster" "bucket") $publish)
) }}
