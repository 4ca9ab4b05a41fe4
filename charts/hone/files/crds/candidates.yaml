# Generated from operator/hone/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: candidates.hone.dev
spec:
  group: hone.dev
  names:
    categories:
    - hone
    kind: Candidate
    plural: candidates
    singular: candidate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.run
      name: Run
      type: string
    - jsonPath: .spec.generator
      name: Generator
      type: string
    - jsonPath: .status.stage
      name: Stage
      type: string
    - jsonPath: .status.measurements.validation.delta
      name: Validation
      type: number
    - jsonPath: .status.measurements.validation.tasks
      name: Tasks
      type: integer
    - jsonPath: .status.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One profile that a generator offered, and how far it got. Made by the operator.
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
              baseDigest:
                description: The profile that it changes.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              changes:
                description: The change. Long texts are cut with a mark, and secrets are masked.
                properties:
                  remove:
                    description: Keys to delete.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 1000
                    type: array
                  set:
                    additionalProperties:
                      maxLength: 1048576
                      type: string
                    description: Keys, each with its whole new text.
                    maxProperties: 1000
                    type: object
                type: object
              generator:
                description: The generator that submitted it first.
                maxLength: 253
                type: string
              parent:
                description: The candidate that it was derived from.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              rationale:
                description: Why, in the generator's words.
                maxLength: 4096
                type: string
              run:
                description: The run that it belongs to.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            required:
            - run
            - baseDigest
            - changes
            - generator
            type: object
            x-kubernetes-validations:
            - message: a Candidate's spec cannot change
              rule: self == oldSelf
          status:
            default: {}
            description: What the operator found.
            properties:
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
              digest:
                description: The digest of the changed profile.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              gates:
                description: The gates that it has met, in order.
                items:
                  properties:
                    message:
                      description: What was found.
                      maxLength: 4096
                      type: string
                    name:
                      description: The gate's name.
                      maxLength: 253
                      type: string
                    result:
                      description: The gate's result. Only passed lets a candidate go on.
                      enum:
                      - passed
                      - failed
                      - unavailable
                      type: string
                  required:
                  - name
                  - result
                  - message
                  type: object
                maxItems: 20
                type: array
              measurements:
                description: Its scores.
                properties:
                  baselineUse:
                    description: What the baseline used on them.
                    properties:
                      cost:
                        description: Mean cost, in US dollars.
                        type: number
                      latency:
                        description: Mean latency, in milliseconds.
                        type: number
                      tokens:
                        description: Mean tokens per execution.
                        type: number
                    type: object
                  holdout:
                    description: Scores on held-back tasks, for the finalist alone.
                    properties:
                      baseline:
                        description: The baseline's mean score.
                        type: number
                      candidate:
                        description: The candidate's mean score.
                        type: number
                      delta:
                        description: The candidate's mean minus the baseline's.
                        type: number
                      tasks:
                        description: How many tasks were compared.
                        minimum: 0
                        type: integer
                      unavailable:
                        description: How many of the tasks lack a score. The means leave them out, and gates count them against
                          the candidate.
                        minimum: 0
                        type: integer
                    required:
                    - tasks
                    - baseline
                    - candidate
                    - delta
                    - unavailable
                    type: object
                  interval:
                    description: The confidence interval of the finalist's gain.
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
                  use:
                    description: What it used on validation tasks.
                    properties:
                      cost:
                        description: Mean cost, in US dollars.
                        type: number
                      latency:
                        description: Mean latency, in milliseconds.
                        type: number
                      tokens:
                        description: Mean tokens per execution.
                        type: number
                    type: object
                  validation:
                    description: Scores on validation tasks. The best of many is biased upwards here; only the holdout gives
                      a verdict.
                    properties:
                      baseline:
                        description: The baseline's mean score.
                        type: number
                      candidate:
                        description: The candidate's mean score.
                        type: number
                      delta:
                        description: The candidate's mean minus the baseline's.
                        type: number
                      tasks:
                        description: How many tasks were compared.
                        minimum: 0
                        type: integer
                      unavailable:
                        description: How many of the tasks lack a score. The means leave them out, and gates count them against
                          the candidate.
                        minimum: 0
                        type: integer
                    required:
                    - tasks
                    - baseline
                    - candidate
                    - delta
                    - unavailable
                    type: object
                type: object
              observedGeneration:
                default: -1
                description: The generation that this status describes; -1 until the operator has seen the object.
                type: integer
              reason:
                description: Why it went no further.
                maxLength: 4096
                type: string
              stage:
                description: How far it got.
                enum:
                - measuring
                - stopped
                - finalist
                - proposed
                type: string
              surfaces:
                description: The surfaces that it changes.
                items:
                  maxLength: 253
                  type: string
                maxItems: 10
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
