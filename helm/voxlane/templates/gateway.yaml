{{- $gateway := dict "root" $ "component" "gateway" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "voxlane.metadata" $gateway | nindent 2 }}
spec:
  type: {{ .Values.gateway.serviceType }}
  selector:
    {{- include "voxlane.selector" $gateway | nindent 4 }}
  ports: [{name: http, port: 8000, targetPort: http}]
{{- include "voxlane.service" (dict "root" $ "component" "gateway" "replicas" .Values.gateway.replicas) }}
{{- with .Values.ingress }}
{{- if .enabled }}
{{- $host := required "set ingress.host" .host | quote }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "voxlane.metadata" $gateway | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with .tlsSecret }}
  tls: [{hosts: [{{ $host }}], secretName: {{ . | quote }}}]
  {{- end }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ include "voxlane.name" $gateway }}, port: {name: http}}}
{{- end }}
{{- end }}
