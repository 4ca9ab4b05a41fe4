{{- if (.Values.podDisruptionBudget).enabled }}
{{- $budget := pick .Values.podDisruptionBudget "minAvailable" "maxUnavailable" | default (dict "maxUnavailable" 1) }}
{{- if gt (len $budget) 1 }}
{{- fail "podDisruptionBudget takes minAvailable or maxUnavailable, not both. Take one out." }}
{{- end -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hone
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "hone.selector" . | nindent 6 }}
  {{- toYaml $budget | nindent 2 }}
  # No replica is ready while the database is down, which would otherwise hold up every drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- end }}
