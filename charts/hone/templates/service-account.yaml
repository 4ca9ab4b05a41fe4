apiVersion: v1
kind: ServiceAccount
metadata:
  name: hone
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations: {{ toJson . }}
  {{- end }}
