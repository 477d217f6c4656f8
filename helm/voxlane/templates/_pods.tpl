{{/* What every service is told, but for secrets. */}}
{{- define "voxlane.settings" -}}
{{- $kafka := .Values.kafka }}
{{- $s3 := .Values.s3 }}
{{- $release := .Release.Name -}}
VOXLANE_DATA: /data/voxlane
VOXLANE_CACHE: /data/cache
NUMBA_CACHE_DIR: /data/numba
HOME: /data
VOXLANE_DRAIN_SECONDS: {{ .Values.drainSeconds | toJson | quote }}
VOXLANE_LIVE_DRAIN_SECONDS: {{ .Values.live.drainSeconds | toJson | quote }}
VOXLANE_TRITON_ADDRESS: {{ $release }}-triton:8001
VOXLANE_KAFKA_PREFIX: {{ $kafka.prefix | quote }}
VOXLANE_KAFKA_PARTITIONS: {{ $kafka.partitions | toJson | quote }}
AWS_DEFAULT_REGION: {{ $s3.region | quote }}
{{- if .Values.evaluation.enabled }}
VOXLANE_KAFKA_SERVERS: {{ $release }}-kafka:9092
VOXLANE_S3_BUCKET: voxlane
VOXLANE_S3_ENDPOINT: http://{{ $release }}-s3:9000
VOXLANE_S3_ADDRESSING: path
{{- else }}
VOXLANE_KAFKA_SERVERS: {{ join "," $kafka.servers | required "set kafka.servers, or use values-evaluation.yaml" | quote }}
VOXLANE_KAFKA_SECURITY: {{ $kafka.security }}
{{- with $kafka.replicas }}
VOXLANE_KAFKA_REPLICAS: {{ toJson . | quote }}
{{- end }}
{{- if contains "SASL" $kafka.security }}
VOXLANE_KAFKA_SASL_MECHANISM: {{ $kafka.saslMechanism }}
VOXLANE_KAFKA_USERNAME: {{ required "SASL needs kafka.username" $kafka.username | quote }}
{{- end }}
{{- if $kafka.caSecret }}
VOXLANE_KAFKA_CA_FILE: /secrets/kafka-ca/ca.crt
{{- end }}
{{- if $kafka.certificateSecret }}
VOXLANE_KAFKA_CERT_FILE: /secrets/kafka-certificate/tls.crt
VOXLANE_KAFKA_KEY_FILE: /secrets/kafka-certificate/tls.key
{{- end }}
VOXLANE_S3_BUCKET: {{ required "set s3.bucket, or use values-evaluation.yaml" $s3.bucket | quote }}
VOXLANE_S3_ENDPOINT: {{ $s3.endpoint | quote }}
VOXLANE_S3_ADDRESSING: {{ $s3.addressing }}
{{- end }}
{{- end }}

{{/* The same with the operator's own, which win. */}}
{{- define "voxlane.environment" -}}
{{- $all := include "voxlane.settings" . | fromYaml }}
{{- range $name, $value := .Values.settings }}
  {{- $_ := set $all $name (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* VOXLANE_POOLS. Only those who need it get it, so that a new business does not restart the others' workers. */}}
{{- define "voxlane.poolNames" -}}
{{- $names := list }}
{{- range $pool, $_ := omit (include "voxlane.pools" . | fromJson) "shared" }}
  {{- $names = append $names (printf "%s=%s" $pool (dig "name" $pool (get $.Values.businesses $pool | default dict))) }}
{{- end }}
{{- join "," $names }}
{{- end }}

{{/* The variable "variable" from the entry "secret" of the values' `secrets`. */}}
{{- define "voxlane.secret" -}}
{{- $reference := get .root.Values.secrets .secret }}
{{- if .root.Values.evaluation.enabled }}
  {{- $reference = dict "name" (printf "%s-evaluation" .root.Release.Name) "key" .secret }}
{{- end }}
{{- if $reference.name }}
- name: {{ .variable }}
  valueFrom: {secretKeyRef: {{ toJson $reference }}}
{{- end }}
{{- end }}

{{- define "voxlane.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A Pod's metadata, and its spec up to the containers. "own" is the component's values. */}}
{{- define "voxlane.pod" -}}
{{- $own := merge (deepCopy (.own | default dict)) (deepCopy .root.Values.podDefaults) }}
{{- $user := .user | default 10001 -}}
metadata:
  labels:
    {{- include "voxlane.selector" . | nindent 4 }}
    {{- if .scraped }}
    voxlane/metrics: "true"
    {{- end }}
  annotations:
    checksum/settings: {{ .checksum | default (include "voxlane.environment" .root) | sha256sum }}
    {{- with $own.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $scales := and (eq .component "scheduler") .root.Values.autoscaler.enabled }}
  serviceAccountName: {{ .root.Release.Name }}-{{ ternary "scheduler" "services" $scales }}
  automountServiceAccountToken: {{ $scales }}
  # A Service named voxlane-gateway would otherwise put VOXLANE_GATEWAY_PORT among the settings.
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: {{ $user }}
    runAsGroup: {{ $user }}
    fsGroup: {{ $user }}
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  {{- with .root.Values.imagePullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  {{- range $key, $value := pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
{{- end }}

{{- define "voxlane.volumes" -}}
- {name: data, emptyDir: {}}
- {name: tmp, emptyDir: {}}
{{- with .root.Values.kafka.caSecret }}
- {name: kafka-ca, secret: {secretName: {{ . | quote }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- with .root.Values.kafka.certificateSecret }}
- {name: kafka-certificate, secret: {secretName: {{ . | quote }}, defaultMode: 288}}
{{- end }}
{{- with .own.volumes | default .root.Values.podDefaults.volumes }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* A container that runs `voxlane` with "args". "env" and "mounts" are lists of more. */}}
{{- define "voxlane.container" -}}
{{- $root := .root }}
{{- $values := .root.Values -}}
name: {{ .container | default .component }}
{{ include "voxlane.image" (dict "root" $root "image" $values.image) }}
command: [voxlane]
args: {{ toJson .args }}
envFrom:
  - configMapRef: {name: {{ $root.Release.Name }}-settings}
env:
  {{- $secrets := dict "VOXLANE_DATABASE_URL" "databaseUrl" }}
  {{- $_ := merge $secrets (dict "AWS_ACCESS_KEY_ID" "s3AccessKeyId" "AWS_SECRET_ACCESS_KEY" "s3SecretAccessKey") }}
  {{- if eq .component "gateway" }}{{ $_ := set $secrets "VOXLANE_ADMIN_KEY" "adminKey" }}{{ end }}
  {{- if eq .component "chores" }}{{ $_ := set $secrets "VOXLANE_REDIS_URL" "redisUrl" }}{{ end }}
  {{- if and (contains "SASL" $values.kafka.security) (not $values.evaluation.enabled) }}
    {{- $_ := set $secrets "VOXLANE_KAFKA_PASSWORD" "kafkaPassword" }}
  {{- end }}
  {{- range $variable, $secret := $secrets }}
  {{- include "voxlane.secret" (dict "root" $root "variable" $variable "secret" $secret) | indent 2 }}
  {{- end }}
  {{- if has .component (list "gateway" "scheduler" "topics") }}
  - {name: VOXLANE_POOLS, value: {{ include "voxlane.poolNames" $root | quote }}}
  {{- end }}
  {{- with .pool }}
  - {name: VOXLANE_POOL, value: {{ . | quote }}}
  {{- end }}
  {{- with .own.threads }}
  - {name: VOXLANE_THREADS, value: {{ toJson . | quote }}}
  {{- end }}
  {{- with concat (.env | default list) (.own.env | default $values.podDefaults.env | default list) }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
resources: {{ .resources | default .own.resources | toJson }}
{{ include "voxlane.restricted" . }}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
  {{- if $values.kafka.caSecret }}
  - {name: kafka-ca, mountPath: /secrets/kafka-ca, readOnly: true}
  {{- end }}
  {{- if $values.kafka.certificateSecret }}
  - {name: kafka-certificate, mountPath: /secrets/kafka-certificate, readOnly: true}
  {{- end }}
  {{- with concat (.mounts | default list) (.own.volumeMounts | default $values.podDefaults.volumeMounts | default list) }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Startup, readiness and liveness probes on the port named http. */}}
{{- define "voxlane.probes" -}}
startupProbe: {httpGet: {path: {{ .alive }}, port: http}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 300}
readinessProbe: {httpGet: {path: {{ .ready }}, port: http}, periodSeconds: 5, timeoutSeconds: 5}
livenessProbe: {httpGet: {path: {{ .alive }}, port: http}, periodSeconds: 20, timeoutSeconds: 10}
{{- end }}

{{/*
The start of a Deployment, up to its Pod's containers. Those that the autoscaler sizes leave "replicas" out:
an upgrade would otherwise fight it for the field.
*/}}
{{- define "voxlane.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "voxlane.metadata" . | nindent 2 }}
spec:
  {{- if hasKey . "replicas" }}
  replicas: {{ int .replicas }}
  {{- else if not .root.Values.autoscaler.enabled }}
  replicas: {{ max 1 .least }}
  {{- end }}
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      {{- include "voxlane.selector" . | nindent 6 }}
  template:
    {{- include "voxlane.pod" . | nindent 4 }}
      {{- $streams := has .component (list "gateway" "live") }}
      terminationGracePeriodSeconds: {{ add .root.Values.drainSeconds 30 (ternary .root.Values.live.drainSeconds 0 $streams) }}
      {{- if hasKey . "replicas" }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "voxlane.selector" . | nindent 14 }}
      {{- end }}
{{- end }}

{{/* A Deployment of `voxlane run COMPONENT`. */}}
{{- define "voxlane.service" -}}
{{- $_ := set (set . "scraped" true) "own" (get .root.Values .component) }}
{{- $_ := set . "args" (list "run" .component "--host" .root.Values.listenAddress "--port" "8000") }}
---
{{ include "voxlane.deployment" . }}
      containers:
        - {{ include "voxlane.container" . | indent 10 | trim }}
          ports: [{name: http, containerPort: 8000}]
          {{- include "voxlane.probes" (dict "alive" "/healthz" "ready" "/readyz") | nindent 10 }}
          {{- if eq .component "gateway" }}
          # Requests keep coming until every proxy has heard that the Pod is going.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
      volumes:
        {{- include "voxlane.volumes" . | nindent 8 }}
{{- end }}
