{{/* Every pool's settings, as JSON. Helm's own merges would pass over a 0 or a false. */}}
{{- define "voxlane.pools" -}}
{{- $given := dict "shared" (merge (dict "live" dict) .Values.sharedPool) }}
{{- range $pool, $business := .Values.businesses }}
  {{- $business = $business | default dict }}
  {{- if dig "dedicated" true $business }}
    {{- $_ := set $given $pool (omit $business "name" "terms" "keySecret" "dedicated") }}
  {{- end }}
{{- end }}
{{- $pools := dict }}
{{- range $name, $own := $given }}
  {{- $pool := deepCopy $.Values.poolDefaults }}
  {{- range $key, $value := omit $own "live" }}{{ $_ := set $pool $key $value }}{{ end }}
  {{- if and $.Values.live.enabled (hasKey $own "live") }}
    {{- $live := pick $.Values.live "minReplicas" "maxReplicas" "spare" "idleFirst" }}
    {{- range $key, $value := $own.live }}{{ $_ := set $live $key $value }}{{ end }}
    {{- $_ := set $pool "live" (set $live "lanes" (include "voxlane.liveLanes" $ | int)) }}
  {{- end }}
  {{- $_ := set $pools $name $pool }}
{{- end }}
{{- toJson $pools }}
{{- end }}

{{- define "voxlane.liveLanes" -}}
{{- $each := 8 }}
{{- range .Values.models }}{{ if regexMatch "(^|=)en$" . }}{{ $each = 2 }}{{ end }}{{ end }}
{{- .Values.live.lanes | default (mul $each .Values.live.threads) }}
{{- end }}

{{/* The cores in a component's CPU request. */}}
{{- define "voxlane.cores" -}}
{{- $cpu := toString .resources.requests.cpu }}
{{- hasSuffix "m" $cpu | ternary (divf (trimSuffix "m" $cpu) 1000) (float64 $cpu) }}
{{- end }}

{{- define "voxlane.instances" -}}
{{- .instances | default (ternary 1 (include "voxlane.cores" . | floor | max 1) .gpu) }}
{{- end }}

{{/* A map with its keys in the services' spelling, as JSON. */}}
{{- define "voxlane.snake" -}}
{{- $renamed := dict }}
{{- range $key, $value := . }}{{ $_ := set $renamed (snakecase $key) $value }}{{ end }}
{{- toJson $renamed }}
{{- end }}

{{/* VOXLANE_AUTOSCALER_POLICY */}}
{{- define "voxlane.policy" -}}
{{- $pools := dict }}
{{- range $name, $pool := include "voxlane.pools" . | fromJson }}
  {{- $peaks := list }}
  {{- range $pool.peaks }}{{ $peaks = append $peaks (include "voxlane.snake" . | fromJson) }}{{ end }}
  {{- $_ := set $pool "peaks" $peaks }}
  {{- with $pool.live }}{{ $_ := set $pool "live" (include "voxlane.snake" . | fromJson) }}{{ end }}
  {{- $_ := set $pools $name (include "voxlane.snake" $pool | fromJson) }}
{{- end }}
{{- $replicas := dict }}
{{- range $stage := list "vad" "acoustic" "decoder" "punct" "triton" }}
  {{- $own := get $.Values $stage }}
  {{- $cores := include "voxlane.cores" $own | float64 }}
  {{- $slots := minf $cores ($own.threads | default 1) }}
  {{- if eq $stage "acoustic" }}{{ $slots = $own.threads }}{{ end }}
  {{- if eq $stage "triton" }}{{ $slots = $own.concurrency | default (ternary 32 (include "voxlane.instances" $own | int) $own.gpu) }}{{ end }}
  {{- $_ := set $replicas $stage (dict "cores" $cores "slots" $slots) }}
{{- end }}
{{- $policy := include "voxlane.snake" (omit .Values.autoscaler "enabled" "leaseSeconds") | fromJson }}
{{- $_ := set $policy "triton_min_replicas" .Values.triton.minReplicas }}
{{- $_ := set $policy "triton_max_replicas" .Values.triton.maxReplicas }}
{{- toJson (set (set $policy "pools" $pools) "replicas" $replicas) }}
{{- end }}
