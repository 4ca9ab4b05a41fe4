{{- /* The hone command reaches the operator through the API server, with a token of one of these ServiceAccounts. */}}
{{- $roles := `
viewer: [{apiGroups: [hone.dev], resources: [evidence, yardsticks], verbs: [get]}]
author:
  - {apiGroups: [hone.dev], resources: [artifacts, forecasts], verbs: [create, delete]}
  - {apiGroups: [hone.dev], resources: [yardsticks], verbs: [create]}
exporter: [{apiGroups: [hone.dev], resources: [receipts, feedback], verbs: [get]}, {apiGroups: [hone.dev], resources: [openings, consultations], verbs: [create]}]
reporter: [{apiGroups: [hone.dev], resources: [feedback, retractions], verbs: [create]}]
private-reader: [{apiGroups: [hone.dev], resources: [privatefeedback], verbs: [get]}]
` | fromYaml }}
{{- range $name, $rules := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hone-api-{{ $name }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
rules: {{ toJson $rules }}
{{- range $.Values.namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hone-{{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hone-api-{{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hone-api-{{ $name }}}
subjects: [{kind: ServiceAccount, name: hone-{{ $name }}, namespace: {{ quote . }}}]
{{- end }}
{{- end }}
---
# Any user may find the operator and knock. It checks each request itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hone-discovery
  labels: {{- include "hone.labels" . | nindent 4 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [improvementruns.hone.dev]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hone-discovery
  labels: {{- include "hone.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hone-discovery}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hone-proxy
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
rules:
  # Only the scheme in use, so that no client sends a token in plain text to a port that speaks TLS.
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["{{ if include "hone.tls" . }}https:{{ end }}hone:api"], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [hone-ca], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hone-proxy
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hone-proxy}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
---
# For a cluster whose firewall blocks the proxy. It is bound to nobody, since RBAC cannot limit it to the operator's
# pods or to one port.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hone-port-forward
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
rules:
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
