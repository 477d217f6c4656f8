{{- $own := .Values.triton }}
{{- $triton := dict "root" $ "component" "triton" "own" $own "least" $own.minReplicas }}
{{- $write := list "cluster" "repository" "/data/repository" "--instances" (include "voxlane.instances" $own) }}
{{- $writer := dict "root" $ "component" "triton" "own" $own "resources" $own.repositoryResources }}
{{- $resources := deepCopy $own.resources }}
{{- if $own.gpu }}{{ $_ := merge $resources (dict "limits" (dict $own.gpuResource 1)) }}{{ end }}
# Headless, so that each worker spreads its requests over all the Pods.
apiVersion: v1
kind: Service
metadata:
  {{- include "voxlane.metadata" $triton | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "voxlane.selector" $triton | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
    - {name: metrics, port: 8002, targetPort: metrics}
---
{{ include "voxlane.deployment" $triton }}
      initContainers:
        - {{ include "voxlane.container" (merge (dict "container" "repository" "args" $write) $writer) | indent 10 | trim }}
      containers:
        - name: triton
          {{- include "voxlane.image" (dict "root" $ "image" $own.image) | nindent 10 }}
          command: [tritonserver]
          args:
            - --model-repository=/data/repository
            - --model-control-mode=poll
            - --repository-poll-secs=5
            - --disable-auto-complete-config
            # Or every Pod would go unready together while it loads a new version.
            - --strict-readiness=false
            - --exit-timeout-secs={{ int .Values.drainSeconds }}
            {{- $address := .Values.listenAddress }}
            - --grpc-address={{ contains ":" $address | ternary (printf "[%s]" $address) $address }}
            - --grpc-port=8001
            - {{ print "--http-address=" $address | quote }}
            - --http-port=8000
            - --metrics-port=8002
            - --allow-gpu-metrics={{ $own.gpu }}
          env:
            - {name: HOME, value: /tmp}
            - {name: ORT_DISABLE_TELEMETRY, value: "1"}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          {{- include "voxlane.probes" (dict "alive" "/v2/health/live" "ready" "/v2/health/ready") | nindent 10 }}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {{ toJson $resources }}
          {{- include "voxlane.restricted" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
        - {{ include "voxlane.container" (merge (dict "container" "follow" "args" (append $write "--follow")) $writer) | indent 10 | trim }}
      volumes:
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        {{- include "voxlane.volumes" $triton | nindent 8 }}
