{{- /* These outlast an uninstall, as the resources that they guard do. */}}
{{- $mayActivate := "authorizer.group('hone.dev').resource('activations').namespace(request.namespace).check('activate').allowed()" }}
{{- $author := "object.metadata.?annotations[?'hone.dev/author'].orValue('')" }}
{{- $operator := printf "request.userInfo.username == 'system:serviceaccount:%s:hone'" .Release.Namespace }}
{{- $sameAuthor := printf "oldObject == null || %s == %s" $author (replace "object." "oldObject." $author) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hone-proposals
  labels: {{- include "hone.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A reviewer reads a long diff from its DiffParts, so those are as much the operator's own as the Proposal is.
      - {apiGroups: [hone.dev], apiVersions: ["*"], resources: [proposals, diffparts], operations: [CREATE, UPDATE]}
  variables:
    - name: reviewed
      expression: oldObject != null && has(object.spec.review) && (!has(oldObject.spec.review) || object.spec.review != oldObject.spec.review)
    - name: replaced
      expression: variables.reviewed && has(oldObject.spec.review)
  validations:
    - expression: oldObject != null || !has(object.spec.review)
      message: A Proposal cannot be created with a review.
    - expression: oldObject != null || {{ $operator }}
      message: Only the operator makes Proposals and their DiffParts. To propose a change, apply an ImprovementRun with an authored generator.
      reason: Forbidden
    - expression: >-
        !variables.reviewed || authorizer.group('hone.dev').resource('proposals')
        .namespace(request.namespace).name(request.name).check('approve').allowed()
      message: A review needs the verb approve on proposals.hone.dev. Ask for the role hone-reviewer.
      reason: Forbidden
    - expression: "!variables.reviewed || object.spec.review.reviewer == request.userInfo.username"
      messageExpression: "'spec.review.reviewer must be your own name: ' + request.userInfo.username"
      reason: Forbidden
    - expression: >-
        !variables.replaced || (has(oldObject.status.reviews) && size(oldObject.status.reviews) > 0 &&
        [oldObject.status.reviews[size(oldObject.status.reviews) - 1]].all(last,
        last.decision == oldObject.spec.review.decision && last.reviewer == oldObject.spec.review.reviewer &&
        last.?comment.orValue('') == oldObject.spec.review.?comment.orValue('')))
      message: The review before this one is not recorded in status.reviews yet. Try again in a moment.
    - expression: >-
        !variables.replaced || object.spec.review.reviewer == oldObject.spec.review.reviewer ||
        object.spec.review.?comment.orValue('') == '' ||
        object.spec.review.comment != oldObject.spec.review.?comment.orValue('')
      message: The comment is the last reviewer's. Set your own, or set comment to null.
    - expression: >-
        oldObject == null ||
        object.metadata.?labels[?'hone.dev/run-uid'].orValue('') == oldObject.metadata.?labels[?'hone.dev/run-uid'].orValue('')
      message: The label hone.dev/run-uid keeps this Proposal's evidence in the store, and cannot change.
    - expression: {{ quote $sameAuthor }}
      message: The annotation hone.dev/author cannot change.
    {{- if .Values.review.distinctReviewer }}
    - expression: "!variables.reviewed || object.spec.review.decision != 'approve' || {{ $author }} != ''"
      message: This Proposal's run named no author, so nobody is known to be another person. Run again.
      reason: Forbidden
    - expression: "!variables.reviewed || object.spec.review.decision != 'approve' || {{ $author }} != request.userInfo.username"
      message: You are the author of this Proposal's run. Ask someone else to approve it.
      reason: Forbidden
    {{- end }}
---
# Kubernetes 1.30 has no mutating policy to record who made a run, so the author says it and this checks it.
# The check is always on, so that no false claim lies in wait for the day when reviewers must be distinct.
# Whoever writes a schedule's template is the author of its runs, which the operator makes in their name.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hone-runs
  labels: {{- include "hone.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [hone.dev]
        apiVersions: ["*"]
        resources: [improvementruns, improvementschedules]
        operations: [CREATE, UPDATE]
  variables:
    - name: isRun
      expression: request.resource.resource == 'improvementruns'
    - name: written
      expression: oldObject == null || (!variables.isRun && dyn(object.spec).template != dyn(oldObject.spec).template)
    - name: schedule
      expression: "object.metadata.?labels[?'hone.dev/schedule'].orValue('')"
  validations:
    {{- include "hone.served" . }}
    - expression: >-
        !variables.written || {{ $operator }} || {{ $author }} == request.userInfo.username
        {{- if not .Values.review.distinctReviewer }} || {{ $author }} == ''{{ end }}
      messageExpression: >-
        'Use `hone apply`, or name yourself in metadata.annotations: {hone.dev/author: "' + request.userInfo.username + '"}'
      reason: Forbidden
    - expression: {{ printf "variables.written || %s" $sameAuthor | quote }}
      message: >-
        The annotation hone.dev/author cannot be added, changed or removed after the run is created,
        and on a schedule only together with an edit of its template.
    - expression: "!variables.isRun || oldObject != null || variables.schedule == '' || {{ $operator }}"
      message: Only the operator makes a schedule's runs. Remove the label hone.dev/schedule.
      reason: Forbidden
    - expression: >-
        !variables.isRun || oldObject == null ||
        (variables.schedule == oldObject.metadata.?labels[?'hone.dev/schedule'].orValue('') && (variables.schedule == '' ||
        object.metadata.?annotations[?'hone.dev/started'] == oldObject.metadata.?annotations[?'hone.dev/started']))
      message: The label hone.dev/schedule and the annotation hone.dev/started tie a run to its schedule, and cannot change.
    - expression: "!variables.isRun || oldObject == null || variables.schedule == '' || object.spec.?budget == oldObject.spec.?budget"
      message: The budget of a schedule's run cannot change. Raise it in the schedule's template, for the next run.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hone-activations
  labels: {{- include "hone.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [hone.dev], apiVersions: ["*"], resources: [activations], operations: [CREATE]}
  validations:
    {{- include "hone.served" . }}
    - expression: "!has(object.spec.proposal) || {{ $mayActivate }}"
      message: Applying a Proposal needs the verb activate on activations.hone.dev. Ask for the role hone-activator.
      reason: Forbidden
---
# It is evaluated once for each Activation of the namespace, to find the one that is reverted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hone-reapplying
  labels: {{- include "hone.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: hone.dev/v1alpha1, kind: Activation}
  matchConstraints:
    resourceRules:
      - {apiGroups: [hone.dev], apiVersions: ["*"], resources: [activations], operations: [CREATE]}
  validations:
    - expression: >-
        params == null || params.metadata.name != object.spec.?revert.orValue('') || !has(params.spec.revert) ||
        params.?status.?effect.orValue('revert') != 'revert' || {{ $mayActivate }}
      message: Reverting a revert applies the change again, which needs the role hone-activator.
      reason: Forbidden
---
# A revert writes what a backup holds, so a forged backup would be a way to write anything.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hone-journal
  labels: {{- include "hone.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: is-a-backup
      expression: has(object.metadata.annotations) && 'hone.dev/intent' in object.metadata.annotations
  validations:
    - expression: authorizer.group('').resource('configmaps').namespace(request.namespace).check('update').allowed()
      message: Only someone who may update every ConfigMap of the namespace can write one of Hone's backups.
      reason: Forbidden
{{- range include "hone.policies" . | fromJsonArray }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels: {{- include "hone.labels" $ | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
  {{- if eq . "hone-reapplying" }}
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  {{- end }}
{{- end }}
