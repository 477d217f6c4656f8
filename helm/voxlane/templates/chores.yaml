{{- include "voxlane.service" (dict "root" $ "component" "chores" "replicas" .Values.chores.replicas) }}
