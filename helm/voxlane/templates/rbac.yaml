{{- $accounts := ternary (list "services" "scheduler") (list "services") .Values.autoscaler.enabled }}
{{- range $accounts }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "voxlane.metadata" (dict "root" $ "component" .) | nindent 2 }}
  annotations: {{ toJson $.Values.serviceAccountAnnotations }}
automountServiceAccountToken: false
{{- end }}
{{- if .Values.autoscaler.enabled }}
{{- $autoscaler := dict "root" $ "component" "autoscaler" }}
{{- $name := include "voxlane.name" $autoscaler }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "voxlane.metadata" $autoscaler | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "voxlane.metadata" $autoscaler | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [patch]
    resourceNames:
      - {{ .Release.Name }}-triton
      {{- range $pool, $own := include "voxlane.pools" . | fromJson }}
      {{- range $stage := compact (list "vad" "acoustic" "decoder" "punct" (ternary "live" "" (hasKey $own "live"))) }}
      - {{ include "voxlane.name" (dict "root" $ "component" $stage "pool" $pool) }}
      {{- end }}
      {{- end }}
  {{- if and .Values.live.enabled .Values.live.idleFirst }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "voxlane.metadata" $autoscaler | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-scheduler, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
