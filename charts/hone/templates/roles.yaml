{{- /* Bind these in a namespace. Each can also do all that a viewer can. */}}
{{- $roles := `
viewer: []
author:
  - {apiGroups: [hone.dev], resources: [improvementruns, improvementschedules], verbs: [create, update, patch, delete]}
  - {apiGroups: [hone.dev], resources: [artifacts, forecasts], verbs: [create, delete]}
  - {apiGroups: [hone.dev], resources: [yardsticks], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [hone-author], verbs: [create]}
reviewer:
  - {apiGroups: [hone.dev], resources: [proposals], verbs: [update, patch, approve]}
activator:
  - {apiGroups: [hone.dev], resources: [activations], verbs: [create, activate]}
reverter:
  - {apiGroups: [hone.dev], resources: [activations], verbs: [create]}
exporter:
  - {apiGroups: [hone.dev], resources: [openings, consultations], verbs: [create]}
  - {apiGroups: [hone.dev], resources: [receipts, feedback], verbs: [get]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [hone-exporter], verbs: [create]}
reporter:
  - {apiGroups: [hone.dev], resources: [feedback, retractions], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [hone-reporter], verbs: [create]}
private-reader:
  - {apiGroups: [hone.dev], resources: [privatefeedback], verbs: [get]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [hone-private-reader], verbs: [create]}
` | fromYaml }}
{{- range $name, $rules := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hone-{{ $name }}
  labels:
    {{- include "hone.labels" $ | nindent 4 }}
    {{- /* A namespace's admin can then use and grant every role; one who may edit cannot approve. */}}
    rbac.authorization.k8s.io/aggregate-to-{{ has $name (list "author" "viewer") | ternary "edit" "admin" }}: "true"
rules:
  - {apiGroups: [hone.dev], resources: [improvementruns, improvementschedules, candidates, proposals, diffparts, activations], verbs: [get, list, watch]}
  - {apiGroups: [hone.dev], resources: [evidence, yardsticks], verbs: [get]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [hone-viewer], verbs: [create]}
  {{- range $rules }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
