# Generated from operator/hone/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: activations.hone.dev
spec:
  group: hone.dev
  names:
    categories:
    - hone
    kind: Activation
    plural: activations
    singular: activation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.target.name
      name: Target
      type: string
    - jsonPath: .status.effect
      name: Effect
      type: string
    - jsonPath: .status.outcome
      name: Outcome
      type: string
    - jsonPath: .status.reversal.state
      name: Reversal
      type: string
    - jsonPath: .status.canary.state
      name: Canary
      type: string
    - jsonPath: .status.live.verdict
      name: Live
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
      type: string
    - jsonPath: .spec.proposal
      name: Proposal
      priority: 1
      type: string
    - jsonPath: .spec.revert
      name: Reverts
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Writes an approved Proposal to its target once, or reverts an earlier Activation.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is asked for.
            properties:
              promote:
                description: 'Write the Proposal although its canary has no verdict: it is still running, or has timed out.'
                type: boolean
              proposal:
                description: An approved Proposal to write.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              revert:
                description: An applied Activation to undo, or one whose canary is to be aborted.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: set exactly one of proposal, revert
              rule: '[has(self.proposal), has(self.revert)].exists_one(x, x)'
            - message: promote goes only with proposal
              rule: '!has(self.promote) || has(self.proposal)'
            - message: an Activation's spec cannot change
              rule: self == oldSelf
          status:
            default: {}
            description: What the operator found.
            properties:
              afterDigest:
                description: The profile after it.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              attempts:
                description: How many times the operator set out to write. It wrote once at most.
                minimum: 0
                type: integer
              backup:
                description: The immutable ConfigMap that holds the prior bytes. A revert needs it.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              beforeDigest:
                description: The profile before the write.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              canary:
                description: The trial on a share of real traffic that comes before the write, if its Proposal asks for one.
                properties:
                  canary:
                    description: The success rate on the changed bytes.
                    properties:
                      rate:
                        description: The share of successes, or the mean score; absent with no samples.
                        type: number
                      samples:
                        description: How many requests, scores or tasks the rate is computed from.
                        minimum: 0
                        type: integer
                    required:
                    - samples
                    type: object
                  control:
                    description: The success rate on the present bytes.
                    properties:
                      rate:
                        description: The share of successes, or the mean score; absent with no samples.
                        type: number
                      samples:
                        description: How many requests, scores or tasks the rate is computed from.
                        minimum: 0
                        type: integer
                    required:
                    - samples
                    type: object
                  copiesRemoved:
                    description: 'Whether the copies are gone for good. Default: false.'
                    type: boolean
                  delta:
                    description: The canary's rate minus the control's, over the same minutes.
                    type: number
                  deployment:
                    description: The Deployment that is copied.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  endedAt:
                    description: When it ended.
                    format: date-time
                    maxLength: 40
                    type: string
                  guards:
                    description: Each guard, with the control as its baseline.
                    items:
                      properties:
                        baseline:
                          description: Its rate or mean on the prior bytes.
                          properties:
                            rate:
                              description: The share of successes, or the mean score; absent with no samples.
                              type: number
                            samples:
                              description: How many requests, scores or tasks the rate is computed from.
                              minimum: 0
                              type: integer
                          required:
                          - samples
                          type: object
                        current:
                          description: Its rate or mean on the changed bytes.
                          properties:
                            rate:
                              description: The share of successes, or the mean score; absent with no samples.
                              type: number
                            samples:
                              description: How many requests, scores or tasks the rate is computed from.
                              minimum: 0
                              type: integer
                          required:
                          - samples
                          type: object
                        delta:
                          description: 'The rise: for a rate the difference, and for a mean a share of the baseline''s.'
                          type: number
                        drift:
                          description: After the write, how much it moves by itself. A mean's spread is a share of it, and
                            includes sampling.
                          properties:
                            spread:
                              description: The standard deviation of their rates beyond sampling; absent with fewer than three.
                              type: number
                            windows:
                              description: How many windows before the change, the baseline included, had enough samples.
                              minimum: 0
                              type: integer
                          required:
                          - windows
                          type: object
                        interval:
                          description: The confidence interval of the rise, which holds however often it is checked.
                          properties:
                            high:
                              description: The upper bound.
                              type: number
                            low:
                              description: The lower bound.
                              type: number
                          required:
                          - low
                          - high
                          type: object
                        message:
                          description: Its figures in words, or why there are none.
                          maxLength: 1024
                          type: string
                        name:
                          description: The guard.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        verdict:
                          description: 'no-worse: its rise is shown to be within its margin. worse: it is shown to be beyond
                            it.'
                          enum:
                          - no-worse
                          - worse
                          - inconclusive
                          - unavailable
                          type: string
                      required:
                      - name
                      - verdict
                      type: object
                    maxItems: 8
                    type: array
                  history:
                    description: Some of the checks so far, for a chart.
                    items:
                      properties:
                        baseline:
                          description: For a canary, the control's rate at this check.
                          type: number
                        delta:
                          description: The change in the rate.
                          type: number
                        interval:
                          description: The confidence interval of the change at this check.
                          properties:
                            high:
                              description: The upper bound.
                              type: number
                            low:
                              description: The lower bound.
                              type: number
                          required:
                          - low
                          - high
                          type: object
                        samples:
                          description: How many samples after the change there were at this check.
                          minimum: 0
                          type: integer
                        time:
                          description: For a canary, when the check was made.
                          format: date-time
                          maxLength: 40
                          type: string
                      required:
                      - samples
                      - delta
                      - interval
                      type: object
                    maxItems: 40
                    type: array
                  interval:
                    description: The 95% confidence interval of that difference, which holds however often it is checked.
                    properties:
                      high:
                        description: The upper bound.
                        type: number
                      low:
                        description: The lower bound.
                        type: number
                    required:
                    - low
                    - high
                    type: object
                  lookedAt:
                    description: When the two were last compared.
                    format: date-time
                    maxLength: 40
                    type: string
                  message:
                    description: What it waits for or what it found, in words.
                    maxLength: 4096
                    type: string
                  originalPods:
                    description: How the names of the Deployment's own pods start, and did. Their spread says how far pods
                      differ by chance.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 32
                    type: array
                  podShare:
                    description: The canary's share of the pods of the Deployment and both copies; 0.1 is 10%.
                    type: number
                  podShareRange:
                    description: The least and the most that this share has been, as the Deployment scaled.
                    properties:
                      high:
                        description: The upper bound.
                        type: number
                      low:
                        description: The lower bound.
                        type: number
                    required:
                    - low
                    - high
                    type: object
                  pods:
                    description: How many pods each of the two copies has.
                    minimum: 0
                    type: integer
                  reasonCode:
                    description: Why it ended, as a code in PascalCase.
                    maxLength: 253
                    type: string
                  start:
                    description: 'When measuring starts: live.initialDelay after both copies were ready.'
                    format: date-time
                    maxLength: 40
                    type: string
                  startedAt:
                    description: When the copies were made. The timeout counts from then.
                    format: date-time
                    maxLength: 40
                    type: string
                  state:
                    description: 'Where it stands. It is over in every state after measuring. Only passed and promoted lead
                      to a write. Default: queued.'
                    enum:
                    - queued
                    - starting
                    - measuring
                    - passed
                    - promoted
                    - stopped
                    - timed-out
                    - aborted
                    - failed
                    type: string
                  template:
                    description: The digest of that Deployment's pod spec when it was copied. The canary ends if it changes.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  trafficShare:
                    description: The canary's share of the requests or scores that were seen.
                    type: number
                required:
                - deployment
                type: object
              commands:
                description: The commands that the Ready condition's message suggests, each by itself.
                items:
                  maxLength: 4096
                  type: string
                maxItems: 2
                type: array
              conditions:
                description: Conditions, as kstatus reads them.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      maxLength: 40
                      type: string
                    message:
                      description: The cause and the way out, in words.
                      maxLength: 4096
                      type: string
                    observedGeneration:
                      description: The generation that this was decided for.
                      type: integer
                    reason:
                      description: The cause, in PascalCase.
                      maxLength: 253
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    type:
                      description: Ready, Reconciling, Stalled, Stale, EvidenceLost, DiffUnpublished, Drifted or Regressed.
                      maxLength: 253
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  - observedGeneration
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              effect:
                description: Whether it puts a change in or takes one out. Reverting a revert is an apply.
                enum:
                - apply
                - revert
                type: string
              finishedAt:
                description: When the outcome was recorded.
                format: date-time
                maxLength: 40
                type: string
              idempotencyKey:
                description: The same for every Activation of one approval, or of one revert.
                maxLength: 253
                type: string
              live:
                description: What the change did in production, if its Proposal says how to measure that, or its rollout failed.
                properties:
                  baseline:
                    description: The rate before the change.
                    properties:
                      rate:
                        description: The share of successes, or the mean score; absent with no samples.
                        type: number
                      samples:
                        description: How many requests, scores or tasks the rate is computed from.
                        minimum: 0
                        type: integer
                    required:
                    - samples
                    type: object
                  current:
                    description: The rate after the change.
                    properties:
                      rate:
                        description: The share of successes, or the mean score; absent with no samples.
                        type: number
                      samples:
                        description: How many requests, scores or tasks the rate is computed from.
                        minimum: 0
                        type: integer
                    required:
                    - samples
                    type: object
                  delta:
                    description: Current minus baseline.
                    type: number
                  drift:
                    description: How much the rate moves by itself. The interval is widened by it.
                    properties:
                      spread:
                        description: The standard deviation of their rates beyond sampling; absent with fewer than three.
                        type: number
                      windows:
                        description: How many windows before the change, the baseline included, had enough samples.
                        minimum: 0
                        type: integer
                    required:
                    - windows
                    type: object
                  guards:
                    description: Each guard, before and after the change.
                    items:
                      properties:
                        baseline:
                          description: Its rate or mean on the prior bytes.
                          properties:
                            rate:
                              description: The share of successes, or the mean score; absent with no samples.
                              type: number
                            samples:
                              description: How many requests, scores or tasks the rate is computed from.
                              minimum: 0
                              type: integer
                          required:
                          - samples
                          type: object
                        current:
                          description: Its rate or mean on the changed bytes.
                          properties:
                            rate:
                              description: The share of successes, or the mean score; absent with no samples.
                              type: number
                            samples:
                              description: How many requests, scores or tasks the rate is computed from.
                              minimum: 0
                              type: integer
                          required:
                          - samples
                          type: object
                        delta:
                          description: 'The rise: for a rate the difference, and for a mean a share of the baseline''s.'
                          type: number
                        drift:
                          description: After the write, how much it moves by itself. A mean's spread is a share of it, and
                            includes sampling.
                          properties:
                            spread:
                              description: The standard deviation of their rates beyond sampling; absent with fewer than three.
                              type: number
                            windows:
                              description: How many windows before the change, the baseline included, had enough samples.
                              minimum: 0
                              type: integer
                          required:
                          - windows
                          type: object
                        interval:
                          description: The confidence interval of the rise, which holds however often it is checked.
                          properties:
                            high:
                              description: The upper bound.
                              type: number
                            low:
                              description: The lower bound.
                              type: number
                          required:
                          - low
                          - high
                          type: object
                        message:
                          description: Its figures in words, or why there are none.
                          maxLength: 1024
                          type: string
                        name:
                          description: The guard.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        verdict:
                          description: 'no-worse: its rise is shown to be within its margin. worse: it is shown to be beyond
                            it.'
                          enum:
                          - no-worse
                          - worse
                          - inconclusive
                          - unavailable
                          type: string
                      required:
                      - name
                      - verdict
                      type: object
                    maxItems: 8
                    type: array
                  history:
                    description: Some of the checks so far, for a chart.
                    items:
                      properties:
                        baseline:
                          description: For a canary, the control's rate at this check.
                          type: number
                        delta:
                          description: The change in the rate.
                          type: number
                        interval:
                          description: The confidence interval of the change at this check.
                          properties:
                            high:
                              description: The upper bound.
                              type: number
                            low:
                              description: The lower bound.
                              type: number
                          required:
                          - low
                          - high
                          type: object
                        samples:
                          description: How many samples after the change there were at this check.
                          minimum: 0
                          type: integer
                        time:
                          description: For a canary, when the check was made.
                          format: date-time
                          maxLength: 40
                          type: string
                      required:
                      - samples
                      - delta
                      - interval
                      type: object
                    maxItems: 40
                    type: array
                  interval:
                    description: The 95% confidence interval of the change, which holds however often it is checked.
                    properties:
                      high:
                        description: The upper bound.
                        type: number
                      low:
                        description: The lower bound.
                        type: number
                    required:
                    - low
                    - high
                    type: object
                  lookedAt:
                    description: When Prometheus was last asked.
                    format: date-time
                    maxLength: 40
                    type: string
                  message:
                    description: The verdict in words, with what it cannot show.
                    maxLength: 4096
                    type: string
                  reasonCode:
                    description: Why measuring ended, as a code in PascalCase.
                    maxLength: 253
                    type: string
                  revert:
                    description: The Activation that the regression led to.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  run:
                    description: The ImprovementRun that makes the replay.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  start:
                    description: When the window opens.
                    format: date-time
                    maxLength: 40
                    type: string
                  type:
                    description: 'Where the scores come from. Only a replay compares both profiles on the same tasks. rollout:
                      one failed.'
                    enum:
                    - prometheus
                    - feedback
                    - replay
                    - rollout
                    type: string
                  verdict:
                    description: 'The verdict so far. Any but measuring is final, unless the rollout then fails. Default:
                      measuring.'
                    enum:
                    - measuring
                    - improved
                    - no-worse
                    - regressed
                    - inconclusive
                    - unavailable
                    type: string
                required:
                - type
                type: object
              observedGeneration:
                default: -1
                description: The generation that this status describes; -1 until the operator has seen the object.
                type: integer
              outcome:
                description: What became of it. It never changes once set.
                enum:
                - applied
                - already-applied
                - conflict
                - expired
                - unsupported
                - failed
                - indeterminate
                - stopped
                - timed-out
                - aborted
                type: string
              owed:
                description: 'What the store has yet to take: a notification, a yardstick entry, or the reset of the count
                  of looks.'
                items:
                  enum:
                  - outcome
                  - rollout-failure
                  - regression
                  - yardstick
                  - looks
                  type: string
                maxItems: 5
                type: array
              reasonCode:
                description: Why it ended so, as a code in PascalCase.
                maxLength: 253
                type: string
              restarts:
                description: The workloads that it rolls.
                items:
                  properties:
                    failingBefore:
                      description: How many of its pods were failing before the write. The write is blamed only for more.
                      minimum: 0
                      type: integer
                    finishedAt:
                      description: When the rollout was seen to be done, or to have failed.
                      format: date-time
                      maxLength: 40
                      type: string
                    kind:
                      description: 'Its kind. Rollout is Argo''s. Default: Deployment.'
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      - Rollout
                      type: string
                    message:
                      description: Why, or what it waits for.
                      maxLength: 4096
                      type: string
                    name:
                      description: Its name. It must be labelled hone.dev/restart.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    state:
                      description: 'The rollout''s state. failed: its new pods keep crashing, or it passed its deadline. stalled:
                        it failed, but the write may not be the cause. refused: it was not rolled. superseded: a later write
                        has taken over. Default: pending.'
                      enum:
                      - pending
                      - rolling
                      - done
                      - failed
                      - stalled
                      - refused
                      - superseded
                      type: string
                    template:
                      description: The digest of the pod spec that was rolled. The write is not blamed for the pods of another.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    watching:
                      description: 'Whether the rollout is done, but its new pods are still watched for crashes. Default:
                        false.'
                      type: boolean
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
              reversal:
                description: Whether its write is undone now. It is absent until the first revert.
                properties:
                  activation:
                    description: The Activation that did so.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  reverts:
                    description: How many reverts have followed the write, each undoing the one before.
                    minimum: 0
                    type: integer
                  state:
                    description: 'reverted: the write is undone. restored: its revert was reverted in turn.'
                    enum:
                    - reverted
                    - restored
                    type: string
                required:
                - state
                - activation
                - reverts
                type: object
              revertedBy:
                description: The Activation that undid it. It stays, even if that is reverted in turn.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              target:
                description: The ConfigMap.
                properties:
                  name:
                    description: The ConfigMap's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  uid:
                    description: 'Its UID: a ConfigMap made again under the same name is another target.'
                    maxLength: 253
                    type: string
                required:
                - name
                - uid
                type: object
              written:
                description: The keys that it wrote.
                items:
                  properties:
                    digest:
                      description: The digest of what it left there; absent if it removed the key.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    key:
                      description: A key that the write changed.
                      maxLength: 253
                      type: string
                  required:
                  - key
                  type: object
                maxItems: 500
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
