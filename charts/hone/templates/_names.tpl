{{/* One operator serves a cluster, so its objects have fixed names. */}}
{{- define "hone.selector" -}}
app.kubernetes.io/name: hone
app.kubernetes.io/component: operator
{{- end }}

{{- define "hone.labels" -}}
app.kubernetes.io/name: hone
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- /*
`helm upgrade --reuse-values` takes even the defaults from the earlier release. So a value that was added since may be
absent, and each template that reads one repeats its default. These two give "true" or nothing.
*/}}
{{- define "hone.tls" -}}
{{ if dig "enabled" true (.Values.tls | default dict) }}true{{ end }}
{{- end }}

{{- define "hone.database" -}}
{{ if ((.Values.database).urlSecret).name }}true{{ end }}
{{- end }}

{{- define "hone.policies" -}}
["hone-proposals", "hone-runs", "hone-activations", "hone-reapplying", "hone-journal"]
{{- end }}

{{/* A validation: elsewhere, the object would wait for ever. */}}
{{- define "hone.served" }}
    {{- if .Values.confined }}
    - expression: {{ printf "oldObject != null || request.namespace in %s" (toJson .Values.namespaces) | quote }}
      message: Hone does not serve this namespace. Ask for it to be added to the chart's namespaces.
      reason: Forbidden
    {{- end }}
{{- end }}
