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
      - alert: HoneReconcileErrors
        expr: sum by (kind) (rate(hone_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Reconciling a {{ $labels.kind }} keeps failing. The operator's log says why.
      - alert: HoneLiveRegression
        expr: max by (namespace, target, activation) (hone_live_verdict{verdict="regressed"}) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            A change made {{ $labels.target }} worse in production. To see whether it was reverted:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneRolloutFailed
        expr: max by (namespace, target, activation, workload) (hone_rollout_failed) == 1
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.workload }} failed to roll out after a write to {{ $labels.target }}. To see whether it was reverted:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneCanaryNotWritten
        expr: max by (namespace, target, activation, reason) (hone_canary{state=~"stopped|timed-out|failed"}) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            The canary of a change to {{ $labels.target }} ended with {{ $labels.reason }}, and nothing was written:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneLiveUnavailable
        expr: max by (namespace, target, activation) (hone_live_verdict{verdict="unavailable"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            A change to {{ $labels.target }} could not be measured in production:
            hone show activation/{{ $labels.activation }} -n {{ $labels.namespace }}
      - alert: HoneAgentRegressed
        expr: max by (namespace, schedule) (hone_schedule_regressed) == 1
        labels: {severity: warning}
        annotations:
          summary: >-
            An agent that nobody changed has got worse:
            hone show schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}
      - alert: HoneEvaluationUnavailable
        expr: max by (namespace, schedule) (hone_schedule_evaluation{verdict="unavailable"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            A scheduled evaluation measured nothing, so a regression would go unnoticed:
            hone show schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}
      - alert: HoneScheduleStalled
        expr: max by (namespace, schedule) (hone_schedule_stalled) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A schedule can make no run: hone show schedule/{{ $labels.schedule }} -n {{ $labels.namespace }}"
      - alert: HoneWriteIndeterminate
        expr: sum by (namespace) (hone_activations{outcome="indeterminate"}) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            A write may or may not have happened. Check its target, then delete the Activation:
            hone get activations -n {{ $labels.namespace }}
      - alert: HoneEvidenceUnreadable
        expr: sum by (namespace) (hone_quarantined{reason="unreadable"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Evidence is damaged or missing: hone doctor -n {{ $labels.namespace }}"
      - alert: HoneOrphansInQuarantine
        expr: sum by (namespace) (hone_quarantined{reason="orphan"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The store keeps data whose run or namespace is gone: hone doctor -n {{ $labels.namespace }}"
      - alert: HoneProposalWaiting
        expr: max by (namespace) (hone_proposal_oldest_age_seconds) > 3 * 86400
        labels: {severity: info}
        annotations:
          summary: "A Proposal has waited over three days for a review: hone get proposals -n {{ $labels.namespace }}"
      - alert: HoneBudgetExhausted
        expr: sum by (namespace) (hone_runs{outcome="budget-exhausted"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "A run waits for a larger budget: hone get runs -n {{ $labels.namespace }}"
