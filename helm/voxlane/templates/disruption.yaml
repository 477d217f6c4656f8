{{- range $component := list "gateway" "scheduler" "triton" "live" "vad" "acoustic" "decoder" "punct" }}
{{- $own := dict "root" $ "component" $component }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "voxlane.metadata" $own | nindent 2 }}
spec:
  # Rounded up, so a lone Pod never holds up a node's drain.
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "voxlane.selector" $own | nindent 6 }}
{{- end }}
