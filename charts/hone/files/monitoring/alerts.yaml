# An object is reported by the replica that reconciles it, and by none for some seconds when it passes to another.
# So a rule about objects looks back five minutes, and keeps no label of the replica: its alert outlasts a failover.
groups:
  - name: hone
    rules:
      - alert: HoneDown
        # Not `up`, whose job name is the installer's choice.
        expr: absent(hone_operator_info)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Hone's operator is down or not scraped, so no regression is reverted. Run `hone doctor`.
      - alert: HoneNoLeader
        expr: max(hone_leader) == 0 unless absent(hone_operator_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the Lease, so nothing is written or reverted. The operator's log says why.
      - alert: HoneStoreUnavailable
        expr: min(hone_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The store does not answer one replica or more, so runs may wait. The operator's log says why.
      - alert: HoneRunFailed
        expr: max by (namespace, run, reason) (max_over_time(hone_run_failed[5m])) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            A run failed with {{ $labels.reason }}:
            kubectl describe improvementrun {{ $labels.run }} -n {{ $labels.namespace }}
      - alert: HoneActivationFailed
        # A canary that failed has an alert of its own.
        expr: >-
          max by (namespace, activation, reason) (max_over_time(hone_activation_failed{effect="apply"}[5m])) == 1
          unless on (namespace, activation) max_over_time(hone_canary{state="failed"}[5m])
        labels: {severity: warning}
        annotations:
          summary: >-
            A change was not written ({{ $labels.reason }}):
            kubectl describe activation {{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneRevertFailed
        expr: max by (namespace, activation, reason) (max_over_time(hone_activation_failed{effect="revert"}[5m])) == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            A change was not reverted ({{ $labels.reason }}):
            kubectl describe activation {{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneReconcileErrors
        expr: sum by (kind) (rate(hone_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Reconciling a {{ $labels.kind }} keeps failing. The operator's log says why.
      - alert: HoneLiveRegression
        expr: max by (namespace, target, activation) (max_over_time(hone_live_verdict{verdict="regressed"}[5m])) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            A change made {{ $labels.target }} worse in production. To see whether it was reverted:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneRolloutFailed
        expr: max by (namespace, target, activation, workload) (max_over_time(hone_rollout_failed[5m])) == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.workload }} failed to roll out after a write to {{ $labels.target }}. To see whether it was reverted:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneCanaryNotWritten
        expr: >-
          max by (namespace, target, activation, reason)
          (max_over_time(hone_canary{state=~"stopped|timed-out|failed"}[5m])) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            The canary of a change to {{ $labels.target }} ended with {{ $labels.reason }}, and nothing was written:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneLiveUnavailable
        expr: max by (namespace, target, activation) (max_over_time(hone_live_verdict{verdict="unavailable"}[5m])) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            A change to {{ $labels.target }} could not be measured in production:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneAgentRegressed
        expr: max by (namespace, schedule) (max_over_time(hone_schedule_regressed[5m])) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            An agent that nobody changed has got worse:
            hone show schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}
      - alert: HoneEvaluationUnavailable
        expr: max by (namespace, schedule) (max_over_time(hone_schedule_evaluation{verdict="unavailable"}[5m])) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            A scheduled evaluation measured nothing, so a regression would go unnoticed:
            hone show schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}
      - alert: HoneScheduleStalled
        expr: max by (namespace, schedule) (max_over_time(hone_schedule_stalled[5m])) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A schedule can make no run: hone show schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}"
      - alert: HoneWriteIndeterminate
        expr: max by (namespace) (max_over_time(hone_activations{outcome="indeterminate"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            A write may or may not have happened. Check its target, then delete the Activation:
            hone get activations -n {{ $labels.namespace }}
      - alert: HoneEvidenceUnreadable
        expr: max by (namespace) (max_over_time(hone_quarantined{reason="unreadable"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Evidence is damaged or missing: hone doctor -n {{ $labels.namespace }}"
      - alert: HoneOrphansInQuarantine
        expr: max by (namespace) (max_over_time(hone_quarantined{reason="orphan"}[5m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The store keeps data whose run or namespace is gone: hone doctor -n {{ $labels.namespace }}"
      - alert: HoneProposalWaiting
        expr: max by (namespace) (max_over_time(hone_proposal_oldest_age_seconds[5m])) > 3 * 86400
        labels: {severity: info}
        annotations:
          summary: "A Proposal has waited over three days for a review: hone get proposals -n {{ $labels.namespace }}"
      - alert: HoneBudgetExhausted
        expr: max by (namespace) (max_over_time(hone_runs{outcome="budget-exhausted"}[5m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "A run waits for a larger budget: hone get runs -n {{ $labels.namespace }}"
