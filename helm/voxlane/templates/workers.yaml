{{- range $name, $pool := include "voxlane.pools" . | fromJson }}
  {{- range $stage := list "vad" "acoustic" "decoder" "punct" }}
    {{- include "voxlane.service" (dict "root" $ "component" $stage "pool" $name "least" $pool.minReplicas) }}
  {{- end }}
  {{- with $pool.live }}
    {{- $host := dict "name" "VOXLANE_LIVE_HOST" "valueFrom" (dict "fieldRef" (dict "fieldPath" "status.podIP")) }}
    {{- $env := list $host (dict "name" "VOXLANE_LIVE_LANES" "value" (toJson .lanes)) }}
    {{- include "voxlane.service" (dict "root" $ "component" "live" "pool" $name "least" .minReplicas "env" $env) }}
  {{- end }}
{{- end }}
