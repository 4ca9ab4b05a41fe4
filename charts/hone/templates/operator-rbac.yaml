{{- if and .Values.confined (not .Values.namespaces) }}
{{- fail "confined needs at least one namespace: --set 'namespaces={team-a,team-b}'" }}
{{- end }}
{{- /* What it may do in each namespace that it serves. */}}
{{- define "hone.operatorRules" }}
  # It has neither `update` nor `approve` on Proposals, so it cannot review its own.
  - {apiGroups: [hone.dev], resources: [improvementschedules], verbs: [get, list, watch]}
  - {apiGroups: [hone.dev], resources: [improvementruns, candidates, proposals], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [hone.dev], resources: [diffparts], verbs: [get, create, delete]}
  - {apiGroups: [hone.dev], resources: [activations], verbs: [get, list, watch, create, activate]}
  - apiGroups: [hone.dev]
    resources: [improvementruns/status, improvementschedules/status, candidates/status, proposals/status, activations/status]
    verbs: [update]
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, delete]}
  # It deletes only the broken pods of a reverted change, which a StatefulSet or a Rollout would wait on for ever.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, delete]}
  # Only an Event says why a Job has no pod.
  - {apiGroups: [""], resources: [events], verbs: [create, list]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, update]}
  # A canary is a pair of copies of a Deployment. What selects its pods decides which labels they can have.
  - {apiGroups: [apps], resources: [deployments], verbs: [list, create, delete]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, update]}
  # A Rollout's workloadRef may name one of these.
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [get]}
  # It reads whether one consents to run sandboxes.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, create, update, delete]}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hone-operator
  labels: {{- include "hone.labels" . | nindent 4 }}
rules:
  {{- if .Values.confined }}
  # A tenant is its namespace's UID. A Role could grant this, but would go with the namespace.
  - {apiGroups: [""], resources: [namespaces], resourceNames: {{ toJson .Values.namespaces }}, verbs: [get]}
  {{- else }}
  {{- include "hone.operatorRules" . }}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list]}
  {{- end }}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # It honours a review only if these were in force when the review was made.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: {{ include "hone.policies" . }}
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hone-operator
  labels: {{- include "hone.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hone-operator}
subjects: [{kind: ServiceAccount, name: hone, namespace: {{ .Release.Namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hone-address
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [hone], verbs: [get]}
  # The replicas elect their leader on one Lease. RBAC cannot limit `create` to a name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [hone], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hone-address
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hone-address}
subjects: [{kind: ServiceAccount, name: hone, namespace: {{ $.Release.Namespace }}}]
{{- if .Values.confined }}
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hone-operator
  namespace: {{ quote . }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
rules:
  {{- include "hone.operatorRules" $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hone-operator
  namespace: {{ quote . }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hone-operator}
subjects: [{kind: ServiceAccount, name: hone, namespace: {{ $.Release.Namespace }}}]
{{- end }}
{{- end }}
