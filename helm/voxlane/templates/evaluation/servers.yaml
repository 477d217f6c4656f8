{{/* One server, and the start of its container. */}}
{{- define "voxlane.server" }}
{{- $evaluation := .root.Values.evaluation }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "voxlane.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "voxlane.selector" . | nindent 4 }}
  ports: [{name: server, port: {{ .port }}, targetPort: server}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "voxlane.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "voxlane.name" . }}
  selector:
    matchLabels:
      {{- include "voxlane.selector" . | nindent 6 }}
  {{- if .stored }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $evaluation.storage }}}}
        {{- with $evaluation.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
  {{- end }}
  template:
    {{- include "voxlane.pod" (set . "checksum" .component) | nindent 4 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if not .stored }}
        - {name: data, emptyDir: {}}
        {{- end }}
      containers:
        - name: {{ .component }}
          {{- include "voxlane.image" (dict "root" .root "image" (get $evaluation.images .component)) | nindent 10 }}
          ports: [{name: server, containerPort: {{ .port }}}]
          readinessProbe: {tcpSocket: {port: server}, periodSeconds: 2}
          resources: {requests: {cpu: 100m, memory: {{ .memory }}}, limits: {memory: 2Gi}}
          {{- include "voxlane.restricted" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- with .sockets }}
            - {name: tmp, mountPath: {{ . }}, subPath: sockets}
            {{- end }}
{{- end }}

{{- if .Values.evaluation.enabled }}
{{- include "voxlane.server" (dict "root" $ "component" "postgresql" "port" 5432 "user" 999 "memory" "256Mi" "stored" true "sockets" "/var/run/postgresql") }}
          args: [-c, max_connections=500]
          env:
            - {name: PGDATA, value: /data/postgresql}
            - {name: POSTGRES_USER, value: voxlane}
            {{- include "voxlane.secret" (dict "root" $ "variable" "POSTGRES_PASSWORD" "secret" "databasePassword") | indent 12 }}

{{- include "voxlane.server" (dict "root" $ "component" "redis" "port" 6379 "user" 999 "memory" "64Mi") }}
          command: [redis-server]
          args: [--port, "6379", --bind, {{ .Values.listenAddress | quote }}, --dir, /data, --save, "", --requirepass, $(PASSWORD)]
          env:
            {{- include "voxlane.secret" (dict "root" $ "variable" "PASSWORD" "secret" "redisPassword") | indent 12 }}

{{- $address := contains ":" .Values.listenAddress | ternary (printf "[%s]" .Values.listenAddress) .Values.listenAddress }}
{{- include "voxlane.server" (dict "root" $ "component" "s3" "port" 9000 "memory" "256Mi" "stored" true) }}
          command: [weed]
          args:
            - -logtostderr
            - server
            - -dir=/data
            # Only the S3 gateway needs to be reached, so the rest listen on the Pod's own loopback.
            - -ip=127.0.0.1
            - -master.telemetry=false
            - -master.volumeSizeLimitMB=256
            - -volume.max=0
            - -s3
            - {{ print "-s3.ip.bind=" .Values.listenAddress | quote }}
            - -s3.port=9000
            - -s3.port.iceberg=0
          env:
            {{- include "voxlane.secret" (dict "root" $ "variable" "AWS_ACCESS_KEY_ID" "secret" "s3AccessKeyId") | indent 12 }}
            {{- include "voxlane.secret" (dict "root" $ "variable" "AWS_SECRET_ACCESS_KEY" "secret" "s3SecretAccessKey") | indent 12 }}

{{- include "voxlane.server" (dict "root" $ "component" "kafka" "port" 9092 "user" 1000 "memory" "768Mi" "stored" true) }}
          # The image's own start-up writes under /opt, which is read-only here.
          command: [sh, -ec]
          args:
            - |
              printenv PROPERTIES >/tmp/server.properties
              java kafka.tools.StorageTool format --standalone --ignore-formatted --cluster-id=dm94bGFuZS1ldmFsdWF0ZQ -c /tmp/server.properties
              exec java -Xmx512m kafka.Kafka /tmp/server.properties
          env:
            - {name: CLASSPATH, value: /opt/kafka/libs/*}
            - name: PROPERTIES
              value: |
                process.roles=broker,controller
                node.id=1
                listeners=PLAINTEXT://{{ $address }}:9092,CONTROLLER://127.0.0.1:9093
                advertised.listeners=PLAINTEXT://{{ .Release.Name }}-kafka:9092,CONTROLLER://127.0.0.1:9093
                controller.listener.names=CONTROLLER
                controller.quorum.bootstrap.servers=127.0.0.1:9093
                log.dirs=/data/kafka
                offsets.topic.replication.factor=1
                transaction.state.log.replication.factor=1
                transaction.state.log.min.isr=1
                share.coordinator.state.topic.replication.factor=1
                share.coordinator.state.topic.min.isr=1
                group.initial.rebalance.delay.ms=0
                group.min.session.timeout.ms=1000
                offsets.topic.num.partitions=4
{{- end }}
