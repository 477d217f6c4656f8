{{- $test := dict "root" $ "component" "test" "own" .Values.setup }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "voxlane.metadata" $test | nindent 2 }}
  annotations: {helm.sh/hook: test}
spec:
  backoffLimit: 0
  template:
    {{- include "voxlane.pod" $test | nindent 4 }}
      restartPolicy: Never
      containers:
        - name: test
          {{- include "voxlane.image" (dict "root" $ "image" .Values.image) | nindent 10 }}
          command: [python]
          args: [-c, {{ .Files.Get "files/check.py" | quote }}]
          env:
            - {name: GATEWAY_URL, value: "http://{{ .Release.Name }}-gateway:8000"}
            {{- include "voxlane.secret" (dict "root" $ "variable" "VOXLANE_ADMIN_KEY" "secret" "adminKey") | indent 12 }}
          resources: {{ toJson .Values.setup.resources }}
          {{- include "voxlane.restricted" . | nindent 10 }}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
