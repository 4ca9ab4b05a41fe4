# For `promtool test rules`. Each alert has a series that fires it, and one close by that must not.
rule_files: [../charts/hone/files/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'hone_operator_info{version="1"}', values: 1+0x20 stale}
    alert_rule_test:
      - {eval_time: 25m, alertname: HoneDown}
      - eval_time: 32m
        alertname: HoneDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Hone's operator is down or not scraped, so no regression is reverted. Run `hone doctor`.
  - interval: 1m
    input_series:
      - {series: 'hone_reconcile_errors_total{kind="Proposal"}', values: 0+2x70}
      - {series: 'hone_reconcile_errors_total{kind="Activation"}', values: 0 1+0x70}
      - {series: 'hone_live_verdict{namespace="a",target="t",activation="bad",verdict="regressed"}', values: 1+0x70}
      - {series: 'hone_live_verdict{namespace="b",target="t",activation="blind",verdict="unavailable"}', values: 1+0x70}
      - {series: 'hone_live_verdict{namespace="c",target="t",activation="good",verdict="improved"}', values: 1+0x70}
      - {series: 'hone_activations{namespace="a",effect="apply",outcome="indeterminate"}', values: 1+0x70}
      - {series: 'hone_activations{namespace="b",effect="apply",outcome="applied"}', values: 1+0x70}
      - {series: 'hone_quarantined{namespace="a",reason="unreadable"}', values: 1+0x70}
      - {series: 'hone_quarantined{namespace="b",reason="orphan"}', values: 1+0x70}
      - {series: 'hone_quarantined{namespace="c",reason="changed-base"}', values: 1+0x70}
      - {series: 'hone_proposal_oldest_age_seconds{namespace="a"}', values: 259200+60x70}
      - {series: 'hone_proposal_oldest_age_seconds{namespace="b"}', values: 250000+60x70}
      - {series: 'hone_runs{namespace="a",outcome="budget-exhausted"}', values: 1+0x70}
      - {series: 'hone_runs{namespace="b",outcome="proposed"}', values: 1+0x70}
    alert_rule_test:
      - {eval_time: 3m, alertname: HoneReconcileErrors}
      - eval_time: 20m
        alertname: HoneReconcileErrors
        exp_alerts:
          - exp_labels: {severity: warning, kind: Proposal}
            exp_annotations: {summary: Reconciling a Proposal keeps failing. The operator's log says why.}
      - eval_time: 1m
        alertname: HoneLiveRegression
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, target: t, activation: bad}
            exp_annotations:
              summary: "A change made t worse in production. To see whether it was reverted: hone show activation/bad -n a"
      - {eval_time: 20m, alertname: HoneLiveUnavailable}
      - eval_time: 31m
        alertname: HoneLiveUnavailable
        exp_alerts:
          - exp_labels: {severity: warning, namespace: b, target: t, activation: blind}
            exp_annotations: {summary: "A change to t could not be measured in production: hone show activation/blind -n b"}
      - eval_time: 1m
        alertname: HoneWriteIndeterminate
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: "A write may or may not have happened. Check its target, then delete the Activation: hone get activations -n a"
      - eval_time: 1m
        alertname: HoneEvidenceUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations: {summary: "Evidence is damaged or missing: hone doctor -n a"}
      - eval_time: 61m
        alertname: HoneOrphansInQuarantine
        exp_alerts:
          - exp_labels: {severity: info, namespace: b}
            exp_annotations: {summary: "The store keeps data whose run or namespace is gone: hone doctor -n b"}
      - eval_time: 1m
        alertname: HoneProposalWaiting
        exp_alerts:
          - exp_labels: {severity: info, namespace: a}
            exp_annotations: {summary: "A Proposal has waited over three days for a review: hone get proposals -n a"}
      - eval_time: 61m
        alertname: HoneBudgetExhausted
        exp_alerts:
          - exp_labels: {severity: info, namespace: a}
            exp_annotations: {summary: "A run waits for a larger budget: hone get runs -n a"}
  - interval: 1m
    input_series:
      - {series: 'hone_canary{namespace="a",target="t",activation="bad",state="stopped",reason="CanaryWorse"}', values: 1+0x5}
      - {series: 'hone_canary{namespace="b",target="t",activation="young",state="measuring",reason="none"}', values: 1+0x5}
    alert_rule_test:
      - eval_time: 1m
        alertname: HoneCanaryNotWritten
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, target: t, activation: bad, reason: CanaryWorse}
            exp_annotations:
              summary: >-
                The canary of a change to t ended with CanaryWorse, and nothing was written:
                hone show activation/bad -n a
  - interval: 1m
    input_series:
      - {series: 'hone_schedule_regressed{namespace="a",schedule="fell"}', values: 1+0x40}
      - {series: 'hone_schedule_regressed{namespace="a",schedule="level"}', values: 0+0x40}
      - {series: 'hone_schedule_evaluation{namespace="a",schedule="blind",verdict="unavailable"}', values: 1+0x40}
      - {series: 'hone_schedule_evaluation{namespace="a",schedule="level",verdict="inconclusive"}', values: 1+0x40}
      - {series: 'hone_schedule_stalled{namespace="a",schedule="stuck"}', values: 1+0x40}
      - {series: 'hone_schedule_stalled{namespace="a",schedule="mended"}', values: 1+0x10 0+0x30}
    alert_rule_test:
      - eval_time: 1m
        alertname: HoneAgentRegressed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, schedule: fell}
            exp_annotations: {summary: "An agent that nobody changed has got worse: hone show schedule/fell -n a"}
      - eval_time: 31m
        alertname: HoneEvaluationUnavailable
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, schedule: blind}
            exp_annotations:
              summary: "A scheduled evaluation measured nothing, so a regression would go unnoticed: hone show schedule/blind -n a"
      - eval_time: 31m
        alertname: HoneScheduleStalled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, schedule: stuck}
            exp_annotations: {summary: "A schedule can make no run: hone show schedule/stuck -n a"}
  - interval: 1m
    input_series:
      - {series: 'hone_rollout_failed{namespace="a",target="t",activation="bad",workload="Deployment/agent"}', values: _ _ 1+0x60 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: HoneRolloutFailed}
      - eval_time: 2m
        alertname: HoneRolloutFailed
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, target: t, activation: bad, workload: Deployment/agent}
            exp_annotations:
              summary: >-
                Deployment/agent failed to roll out after a write to t. To see whether it was reverted:
                hone show activation/bad -n a
      - {eval_time: 68m, alertname: HoneRolloutFailed}
  # The leader changes at minute 10, with a gap and then an overlap. No alert resolves, doubles or starts to wait anew.
  - interval: 1m
    input_series:
      - {series: 'hone_run_failed{pod="old",namespace="a",run="r",reason="AgentFailed"}', values: 1+0x9 stale _ _ 1 stale}
      - {series: 'hone_run_failed{pod="new",namespace="a",run="r",reason="AgentFailed"}', values: _x12 1+0x30 stale}
      - {series: 'hone_schedule_stalled{pod="old",namespace="a",schedule="stuck"}', values: 1+0x9 stale}
      - {series: 'hone_schedule_stalled{pod="new",namespace="a",schedule="stuck"}', values: _x12 1+0x30}
      - {series: 'hone_operator_info{pod="new",version="1"}', values: 1+0x40 stale}
      - {series: 'hone_leader{pod="old"}', values: 1+0x9 stale}
      - {series: 'hone_leader{pod="new"}', values: 0+0x10 1+0x9 0+0x30}
      - {series: 'hone_store_up{pod="old"}', values: 1 0 1 1 0+0x5 stale}
      - {series: 'hone_store_up{pod="new"}', values: 1+0x5 0+0x3 1+0x30}
    alert_rule_test:
      - eval_time: 11m
        alertname: HoneRunFailed
        exp_alerts: &run-failed
          - exp_labels: {severity: warning, namespace: a, run: r, reason: AgentFailed}
            exp_annotations: {summary: "A run failed with AgentFailed: kubectl describe improvementrun r -n a"}
      - {eval_time: 13m, alertname: HoneRunFailed, exp_alerts: *run-failed}
      - {eval_time: 50m, alertname: HoneRunFailed}
      - eval_time: 31m
        alertname: HoneScheduleStalled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, schedule: stuck}
            exp_annotations: {summary: "A schedule can make no run: hone show schedule/stuck -n a"}
      - {eval_time: 5m, alertname: HoneNoLeader}
      - {eval_time: 10m, alertname: HoneNoLeader}
      - eval_time: 25m
        alertname: HoneNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica holds the Lease, so nothing is written or reverted. The operator's log says why.
      - {eval_time: 45m, alertname: HoneNoLeader}
      - {eval_time: 1m, alertname: HoneStoreUnavailable}
      - eval_time: 9m
        alertname: HoneStoreUnavailable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The store does not answer one replica or more, so runs may wait. The operator's log says why.
      - {eval_time: 11m, alertname: HoneStoreUnavailable}
  - interval: 1m
    input_series:
      - {series: 'hone_activation_failed{namespace="a",activation="late",effect="apply",reason="TargetChanged"}', values: 1+0x5}
      - {series: 'hone_activation_failed{namespace="a",activation="undo",effect="revert",reason="BackupUnusable"}', values: 1+0x5}
      - {series: 'hone_activation_failed{namespace="a",activation="tried",effect="apply",reason="CanaryRefused"}', values: 1+0x5}
      - {series: 'hone_canary{namespace="a",target="t",activation="tried",state="failed",reason="CanaryRefused"}', values: 1+0x5}
    alert_rule_test:
      - eval_time: 1m
        alertname: HoneActivationFailed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, activation: late, reason: TargetChanged}
            exp_annotations: {summary: "A change was not written (TargetChanged): kubectl describe activation late -n a"}
      - eval_time: 1m
        alertname: HoneRevertFailed
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, activation: undo, reason: BackupUnusable}
            exp_annotations: {summary: "A change was not reverted (BackupUnusable): kubectl describe activation undo -n a"}
