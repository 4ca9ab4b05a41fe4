{{- /*
The operator fills in the Secret and the ConfigMap. The chart makes them, since RBAC can limit an update to a name, and not a create.
*/}}
{{- if include "hone.tls" . }}
{{- if not (.Values.tls).secretName }}
apiVersion: v1
kind: Secret
metadata:
  name: hone-issued-tls
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
  # So that applications' copies of the authority stay good after a reinstall.
  annotations: {helm.sh/resource-policy: keep}
type: Opaque
---
{{- else if eq (.Values.tls).secretName "hone-issued-tls" }}
{{- fail "tls.secretName: hone-issued-tls is the Secret of the certificate that Hone issues. Leave the value empty, or give your Secret another name." }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: hone-ca
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hone-tls
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
rules:
  {{- with (.Values.tls).secretName }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ quote . }}], verbs: [get]}
  {{- else }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [hone-issued-tls], verbs: [get, update]}
  {{- end }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [hone-ca], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hone-tls
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hone-tls}
subjects: [{kind: ServiceAccount, name: hone, namespace: {{ .Release.Namespace }}}]
{{- end }}
