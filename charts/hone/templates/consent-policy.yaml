{{- /* CEL: the maps `new` and `old` agree in every key but those in `but`. */}}
{{- define "hone.alike" -}}
{{ .new }}.all(k, k in {{ toJson .but }} || (k in {{ .old }} && {{ .new }}[k] == {{ .old }}[k])) && {{ .old }}.all(k, k in {{ toJson .but }} || k in {{ .new }})
{{- end }}
{{- define "hone.annotationsAlike" -}}
{{ include "hone.alike" (dict "new" "variables.newAnnotations" "old" "variables.annotations" "but" .) }}
{{- end }}
{{- if dig "enabled" true (.Values.consentPolicy | default dict) }}
{{- $mark := "hone.dev/idempotency-key" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hone-consent
  labels: {{- include "hone.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/description: Holds the writes of Hone's operator to objects whose owners have labelled them, and to its own.
spec:
  failurePolicy: Fail
  # Every kind that the operator's roles let it write, but for Candidates, Proposals, DiffParts and statuses, which are all its own.
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [events], operations: [CREATE]}
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets, daemonsets], operations: [UPDATE]}
      - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [rollouts], operations: [UPDATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, DELETE]}
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE]}
      - {apiGroups: [hone.dev], apiVersions: ["*"], resources: [improvementruns], operations: [CREATE, DELETE]}
      - {apiGroups: [hone.dev], apiVersions: ["*"], resources: [activations], operations: [CREATE]}
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:hone'
  variables:
    - name: kind
      expression: request.kind.kind
    # The object as it was, or the one to be created. So a label that the request itself adds allows nothing.
    - name: it
      expression: "dyn(oldObject == null ? object : oldObject)"
    - name: new
      expression: dyn(object)
    - name: labels
      expression: variables.it.metadata.?labels.orValue({})
    - name: annotations
      expression: variables.it.metadata.?annotations.orValue({})
    - name: newLabels
      expression: variables.new.metadata.?labels.orValue({})
    - name: newAnnotations
      expression: variables.new.metadata.?annotations.orValue({})
    - name: creates
      expression: request.operation == 'CREATE'
    - name: updates
      expression: request.operation == 'UPDATE'
    - name: deletes
      expression: request.operation == 'DELETE'
    - name: isTarget
      expression: variables.kind == 'ConfigMap' && variables.labels[?'hone.dev/target'].orValue('') == 'true'
    - name: isWorkload
      expression: variables.kind in ['Deployment', 'StatefulSet', 'DaemonSet', 'Rollout']
    - name: isBackup
      expression: >-
        variables.kind == 'ConfigMap' && 'hone.dev/backup-of' in variables.labels && variables.it.metadata.name.startsWith('hone-backup-')
    - name: isCopy
      expression: >-
        variables.kind in ['ConfigMap', 'Deployment'] && 'hone.dev/canary-of' in variables.labels &&
        variables.it.metadata.name.matches('-(canary|control)-[0-9a-f]{8}$')
    - name: isOfSandbox
      expression: >-
        variables.kind in ['Job', 'Secret', 'NetworkPolicy'] && 'hone.dev/run-uid' in variables.labels && 'hone.dev/lane' in variables.labels
    - name: isClosedNetwork
      expression: variables.kind == 'NetworkPolicy' && variables.it.metadata.name == 'hone-sandboxes'
    - name: isOfOperator
      expression: >-
        request.namespace == '{{ .Release.Namespace }}' &&
        variables.kind + '/' + variables.it.metadata.name in ['Lease/hone', 'Secret/hone-issued-tls', 'ConfigMap/hone-ca']
  validations:
    - expression: >-
        !variables.creates || variables.isBackup || variables.isCopy || variables.isOfSandbox || variables.isClosedNetwork ||
        variables.isOfOperator ||
        (variables.kind == 'Event' && variables.it.involvedObject.?apiVersion.orValue('').startsWith('hone.dev/')) ||
        (variables.kind == 'Activation' && !has(variables.it.spec.promote)) ||
        (variables.kind == 'ImprovementRun' && variables.it.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('hone.dev/')))
      message: Hone's operator may create only what is marked as its own, and may not promote a canary.
      reason: Forbidden
    - expression: >-
        !variables.creates || variables.kind in ['Job', 'ImprovementRun'] ||
        !['target', 'source', 'sandbox', 'endpoint', 'restart', 'canary'].exists(use, 'hone.dev/' + use in variables.labels)
      message: Hone's operator may not set a label of consent.
      reason: Forbidden
    # Kubernetes would fill another type of Secret with a ServiceAccount's token.
    - expression: "!variables.creates || variables.kind != 'Secret' || variables.it.type == 'Opaque'"
      message: Hone's operator may create only Secrets of the type Opaque.
      reason: Forbidden
    - expression: >-
        !variables.creates || variables.kind != 'Deployment' ||
        variables.it.spec.selector.?matchLabels[?'hone.dev/copy'].orValue('') == variables.it.metadata.name
      message: A canary's copy may select only its own pods.
      reason: Forbidden
    - expression: >-
        variables.deletes || variables.kind != 'NetworkPolicy' ||
        'hone.dev/lane' in variables.new.spec.podSelector.?matchLabels.orValue({}) ||
        variables.new.spec.podSelector.?matchExpressions.orValue([]).exists(each, each.key == 'hone.dev/lane' && each.operator == 'Exists')
      message: A NetworkPolicy of Hone's may select only sandboxes.
      reason: Forbidden

    - expression: >-
        !variables.updates || variables.isTarget || variables.isBackup || variables.isClosedNetwork || variables.isOfOperator ||
        (variables.isWorkload && variables.labels[?'hone.dev/restart'].orValue('') == 'true')
      message: >-
        Hone's operator may change only its own objects, a ConfigMap labelled hone.dev/target=true,
        and a workload labelled hone.dev/restart=true.
      reason: Forbidden
    - expression: >-
        !variables.updates || (
        variables.new.metadata.?ownerReferences.orValue([]) == variables.it.metadata.?ownerReferences.orValue([]) &&
        variables.new.metadata.?finalizers.orValue([]) == variables.it.metadata.?finalizers.orValue([]) &&
        (variables.isBackup ?
        {{ include "hone.alike" (dict "new" "variables.newLabels" "old" "variables.labels" "but" (list "hone.dev/write")) }} :
        variables.newLabels == variables.labels))
      message: Hone's operator may not change an object's labels, owners or finalizers.
      reason: Forbidden
    - expression: >-
        !variables.updates || !variables.isBackup ||
        (variables.labels[?'hone.dev/write'].orValue('') == 'open' && variables.newAnnotations == variables.annotations)
      message: Hone's operator may change a backup only to record, once, what became of its write.
      reason: Forbidden
    - expression: >-
        !variables.updates || !variables.isTarget || (variables.new.?immutable.orValue(false) == variables.it.?immutable.orValue(false) &&
        {{ include "hone.annotationsAlike" (list $mark "hone.dev/revert" "hone.dev/fenced-version") }})
      message: Of a target, Hone's operator may change only the data and its own annotations.
      reason: Forbidden
    # The API server itself counts a DaemonSet's templates in an annotation.
    - expression: >-
        !variables.updates || !variables.isWorkload || (
        {{ include "hone.annotationsAlike" (list "deprecated.daemonset.template.generation") }} &&
        (variables.kind == 'Rollout' ?
        {{ include "hone.alike" (dict "new" "variables.new.spec" "old" "variables.it.spec" "but" (list "restartAt")) }} :
        {{ include "hone.alike" (dict "new" "variables.new.spec" "old" "variables.it.spec" "but" (list "template")) }} &&
        variables.new.spec.template.spec == variables.it.spec.template.spec &&
        [variables.new.spec.template.metadata].all(now, [variables.it.spec.template.metadata].all(before,
        {{ include "hone.alike" (dict "new" "now" "old" "before" "but" (list "annotations")) }} &&
        {{ include "hone.alike" (dict "new" "now.?annotations.orValue({})" "old" "before.?annotations.orValue({})" "but" (list $mark)) }}))))
      message: Of a workload, Hone's operator may change only the pod template's annotation {{ $mark }}, or a Rollout's restartAt.
      reason: Forbidden

    # A pod does not have its workload's label. A StatefulSet's has the mark of a write, and a Rollout's has nothing of Hone's.
    - expression: >-
        !variables.deletes || variables.isCopy || variables.isOfSandbox ||
        (variables.isBackup && variables.labels[?'hone.dev/write'].orValue('') != 'applied') ||
        (variables.kind == 'ImprovementRun' && 'hone.dev/schedule' in variables.labels) ||
        (variables.kind == 'Pod' && ('{{ $mark }}' in variables.annotations || 'rollouts-pod-template-hash' in variables.labels) &&
        !variables.it.?status.?conditions.orValue([]).exists(each, each.type == 'Ready' && each.status == 'True'))
      message: >-
        Hone's operator may delete only its own objects, but for the backup of a write that was made,
        and pods that a reverted change has left unready.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hone-consent
  labels: {{- include "hone.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/description: Enforces the policy of the same name in every namespace.
spec:
  policyName: hone-consent
  validationActions: [Deny]
{{- end }}
