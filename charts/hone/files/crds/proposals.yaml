# Generated from operator/hone/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: proposals.hone.dev
spec:
  group: hone.dev
  names:
    categories:
    - hone
    kind: Proposal
    plural: proposals
    singular: proposal
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.sealed.target.name
      name: Target
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stale")].status
      name: Stale
      type: string
    - jsonPath: .spec.sealed.evidence.holdout.verdict
      name: Verdict
      type: string
    - jsonPath: .spec.sealed.evidence.holdout.delta
      name: Gain
      type: number
    - jsonPath: .spec.sealed.evidence.holdout.unseen.delta
      name: Unseen
      type: number
    - jsonPath: .spec.sealed.evidence.holdout.interval.low
      name: Low
      type: number
    - jsonPath: .spec.sealed.evidence.holdout.interval.high
      name: High
      type: number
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
        description: A change that passed every gate, with its figures. Made by the operator; review it by setting spec.review.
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
              digest:
                description: The digest of sealed. The Proposal's name ends in its first 12 characters.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              review:
                description: The latest review.
                properties:
                  comment:
                    description: Free text.
                    maxLength: 4096
                    type: string
                  decision:
                    description: The reviewer's decision. All but feedback are final.
                    enum:
                    - approve
                    - reject
                    - request-changes
                    - feedback
                    type: string
                  digest:
                    description: The digest of what was reviewed. If given, it must be spec.digest.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  reviewer:
                    description: Your user name, as `kubectl auth whoami` prints it.
                    maxLength: 512
                    minLength: 1
                    type: string
                required:
                - decision
                - reviewer
                type: object
              sealed:
                description: What is proposed. It cannot change.
                properties:
                  activation:
                    description: What follows approval.
                    properties:
                      canary:
                        description: Try the change on a share of real traffic, and write it only if it is within `live`'s
                          margin.
                        properties:
                          deployment:
                            description: 'The Deployment to copy, labelled hone.dev/canary or hone.dev/restart. Unless given:
                              the one in target.restart, or else in agent.from.'
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          percent:
                            description: 'The canary''s share of the pods behind the Service. The control gets as many, and
                              each has at least one. Default: 10.'
                            maximum: 40
                            minimum: 1
                            type: integer
                          timeout:
                            description: 'How long the copies may run. Without a verdict by then, nothing is written. Default:
                              24h.'
                            maxLength: 32
                            pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: timeout must be 1s or more
                          rule: '!has(self.timeout) || duration(self.timeout) >= duration(''1s'')'
                      expiresAfter:
                        description: 'How long an approval can be used. Default: 168h.'
                        maxLength: 32
                        pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                      mode:
                        description: 'automatic writes on approval; manual waits for someone to create an Activation. Default:
                          automatic.'
                        enum:
                        - automatic
                        - manual
                        type: string
                    type: object
                  baseDigest:
                    description: The profile that it was measured against, and the only one that it can be written over.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  candidate:
                    description: The Candidate.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  candidateDigest:
                    description: The profile that was measured, and would be written.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  changes:
                    description: The keys that change.
                    items:
                      properties:
                        added:
                          description: Lines added.
                          minimum: 0
                          type: integer
                        change:
                          description: What happens to it.
                          enum:
                          - added
                          - changed
                          - removed
                          type: string
                        key:
                          description: The key.
                          maxLength: 253
                          type: string
                        removed:
                          description: Lines removed.
                          minimum: 0
                          type: integer
                        surface:
                          description: Its surface.
                          maxLength: 253
                          type: string
                      required:
                      - key
                      - surface
                      - change
                      - added
                      - removed
                      type: object
                    maxItems: 500
                    type: array
                  coverage:
                    description: 'How much of what happened the traces and feedback show; uncaptured if the run named none.
                      Default: uncaptured.'
                    enum:
                    - complete
                    - degraded
                    - corrupt
                    - uncaptured
                    type: string
                  deployedAgent:
                    description: Whether the agent that was measured is known to be the one that is deployed.
                    properties:
                      checked:
                        description: 'Whether the run took its agent from a workload, so that the Proposal is stale once that
                          changes. The agent may still differ from the deployed one: see `differences`. Default: false.'
                        type: boolean
                      configMaps:
                        description: The ConfigMaps of the pod that the agent was given, other than the target.
                        items:
                          properties:
                            digest:
                              description: The digest of its contents.
                              maxLength: 71
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                            name:
                              description: The ConfigMap's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          - digest
                          type: object
                        maxItems: 1024
                        type: array
                      configuration:
                        description: The digest of its command, arguments and environment.
                        maxLength: 71
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      container:
                        description: Its container.
                        maxLength: 253
                        type: string
                      deployment:
                        description: The workload's name, if it is a Deployment.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      differences:
                        description: Each thing that the sandbox left out or overrode, of the deployed pod or of the run's
                          own agent.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 40
                        type: array
                      image:
                        description: The image that it named.
                        maxLength: 1024
                        type: string
                      message:
                        description: 'Where the agent came from, and whether it differs, in words. Default: The deployed agent
                          was not checked: the run has no agent.from..'
                        maxLength: 4096
                        type: string
                      pod:
                        description: The digest of its volumes, ports, probes, resources, working directory and ServiceAccount.
                        maxLength: 71
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      workload:
                        description: The workload.
                        properties:
                          kind:
                            description: 'Its kind. Rollout is Argo''s. Default: Deployment.'
                            enum:
                            - Deployment
                            - StatefulSet
                            - DaemonSet
                            - Rollout
                            type: string
                          name:
                            description: Its name. It must be labelled hone.dev/restart.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  diff:
                    description: A unified diff. A long one is cut with a mark; status.wholeDiff and `hone show NAME --diff`
                      have all of it.
                    maxLength: 65536
                    type: string
                  endpoints:
                    description: Where its models were served.
                    items:
                      properties:
                        digest:
                          description: The digest of the baseUrl that it held.
                          maxLength: 71
                          pattern: ^sha256:[0-9a-f]{64}$
                          type: string
                        secret:
                          description: A model's Secret.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - secret
                      - digest
                      type: object
                    maxItems: 16
                    type: array
                  evidence:
                    description: The figures that were measured.
                    properties:
                      cost:
                        description: Cost per execution.
                        properties:
                          baseline:
                            description: The baseline's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          candidate:
                            description: The candidate's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          change:
                            description: The relative change of the mean; 0.2 is 20% more.
                            type: number
                          interval:
                            description: The confidence interval of the relative change.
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
                          method:
                            description: How the interval was found.
                            maxLength: 253
                            type: string
                          unavailable:
                            description: Why it was not measured.
                            maxLength: 4096
                            type: string
                          unit:
                            description: What the figures count.
                            maxLength: 253
                            type: string
                        type: object
                      criteria:
                        description: The comparison on each criterion.
                        items:
                          description: How a candidate compares with the baseline on a criterion. The figures are absent if
                            no task has both scores.
                          properties:
                            baseline:
                              description: The baseline's mean score.
                              type: number
                            candidate:
                              description: The candidate's mean score.
                              type: number
                            confidence:
                              description: The interval's confidence.
                              type: number
                            delta:
                              description: The candidate's mean minus the baseline's.
                              type: number
                            interval:
                              description: The confidence interval of that difference.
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
                            losses:
                              description: Tasks on which it scored lower.
                              minimum: 0
                              type: integer
                            margin:
                              description: The drop that must be ruled out.
                              type: number
                            name:
                              description: The criterion.
                              maxLength: 253
                              type: string
                            result:
                              description: Only passed lets the change go on. The gate named criteria says why.
                              enum:
                              - passed
                              - failed
                              - unavailable
                              type: string
                            strict:
                              description: 'Whether one confirmed new failure blocks the change. Default: false.'
                              type: boolean
                            tasks:
                              description: How many of the measured tasks it applies to.
                              minimum: 0
                              type: integer
                            unavailable:
                              description: How many of them lack a score in an arm, and are left out of the means.
                              minimum: 0
                              type: integer
                            wins:
                              description: Tasks on which the candidate scored higher.
                              minimum: 0
                              type: integer
                          required:
                          - name
                          - result
                          - tasks
                          - unavailable
                          - confidence
                          - wins
                          - losses
                          type: object
                        maxItems: 32
                        type: array
                      egress:
                        description: 'Whether the agent could reach addresses that the run named, unmetered. Default: false.'
                        type: boolean
                      failures:
                        description: Executions that failed.
                        properties:
                          baseline:
                            additionalProperties:
                              minimum: 0
                              type: integer
                            description: The baseline's failed attempts on held-back tasks, by kind.
                            maxProperties: 32
                            type: object
                          candidate:
                            additionalProperties:
                              minimum: 0
                              type: integer
                            description: The candidate's failed attempts on held-back tasks, by kind.
                            maxProperties: 32
                            type: object
                        required:
                        - baseline
                        - candidate
                        type: object
                      firstToken:
                        description: 'If the agent streams: the time from a model call to its first token, as a mean over
                          an execution''s calls.'
                        properties:
                          baseline:
                            description: The baseline's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          candidate:
                            description: The candidate's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          change:
                            description: The relative change of the mean; 0.2 is 20% more.
                            type: number
                          interval:
                            description: The confidence interval of the relative change.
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
                          method:
                            description: How the interval was found.
                            maxLength: 253
                            type: string
                          unavailable:
                            description: Why it was not measured.
                            maxLength: 4096
                            type: string
                          unit:
                            description: What the figures count.
                            maxLength: 253
                            type: string
                        type: object
                      front:
                        description: The profiles that no other beat on quality, cost and latency at once, on validation.
                        items:
                          properties:
                            cost:
                              description: Its mean cost, in US dollars.
                              type: number
                            latency:
                              description: Its mean latency, in milliseconds.
                              type: number
                            name:
                              description: A Candidate, or baseline.
                              maxLength: 253
                              type: string
                            quality:
                              description: Its mean score on validation.
                              type: number
                            tokens:
                              description: Its mean tokens per execution.
                              type: number
                          required:
                          - name
                          - quality
                          type: object
                        maxItems: 20
                        type: array
                      holdout:
                        description: The comparison on held-back tasks, which gives the verdict.
                        properties:
                          allTasks:
                            description: After an early stop, how many tasks were held back, whether they ran or not.
                            minimum: 0
                            type: integer
                          baseline:
                            description: The baseline's mean score.
                            type: number
                          candidate:
                            description: The candidate's mean score.
                            type: number
                          confidence:
                            description: The interval's confidence.
                            type: number
                          delta:
                            description: The candidate's mean minus the baseline's.
                            type: number
                          interval:
                            description: The confidence interval of the gain.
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
                          looks:
                            description: How many runs, this one included, have measured the most used of these tasks.
                            minimum: 0
                            type: integer
                          losses:
                            description: Units on which it scored lower.
                            minimum: 0
                            type: integer
                          margin:
                            description: The drop that must be ruled out for the verdict no-worse.
                            type: number
                          method:
                            description: The test, chosen before anything ran.
                            enum:
                            - mcnemar-exact
                            - betting
                            type: string
                          repeats:
                            description: How often each arm ran each task.
                            minimum: 0
                            type: integer
                          reused:
                            description: 'How many of the baseline''s results come from an earlier run. Only for an agent
                              declared deterministic. Default: 0.'
                            minimum: 0
                            type: integer
                          stageConfidence:
                            description: The stricter confidence used where the test ended, so that `confidence` holds wherever
                              it might have.
                            type: number
                          stoppedEarly:
                            description: 'Whether the verdict was clear before all held-back tasks ran. The interval allows
                              for that; delta does not. Default: false.'
                            type: boolean
                          taskDelta:
                            description: The gain with each task weighted equally, whatever its group.
                            type: number
                          tasks:
                            description: How many tasks were compared.
                            minimum: 0
                            type: integer
                          unavailable:
                            description: How many of the tasks lack a score. The means leave them out, and gates count them
                              against the candidate.
                            minimum: 0
                            type: integer
                          units:
                            description: How many independent units the tasks make.
                            minimum: 0
                            type: integer
                          unseen:
                            description: 'If a generator or a person had seen some of the tasks: the scores on the others,
                              which alone can show a gain.'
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
                                description: How many of the tasks lack a score. The means leave them out, and gates count
                                  them against the candidate.
                                minimum: 0
                                type: integer
                            required:
                            - tasks
                            - baseline
                            - candidate
                            - delta
                            - unavailable
                            type: object
                          verdict:
                            description: What the interval shows. A Proposal has better or no-worse. Absent before version
                              3 of the assessment.
                            enum:
                            - better
                            - no-worse
                            - worse
                            - inconclusive
                            type: string
                          wins:
                            description: Units on which the candidate scored higher.
                            minimum: 0
                            type: integer
                        required:
                        - tasks
                        - baseline
                        - candidate
                        - delta
                        - unavailable
                        - units
                        - interval
                        - confidence
                        - taskDelta
                        - wins
                        - losses
                        - method
                        - looks
                        type: object
                      image:
                        description: The image IDs that both arms ran.
                        maxLength: 4096
                        type: string
                      judge:
                        description: How the judge compares with the run's labelled examples.
                        properties:
                          agreed:
                            description: Examples for which its score and the label were on the same side of 0.5.
                            minimum: 0
                            type: integer
                          examples:
                            description: Labelled examples that the judge scored.
                            minimum: 0
                            type: integer
                          unreadable:
                            description: Examples for which it gave no score. They count as disagreement.
                            minimum: 0
                            type: integer
                        required:
                        - examples
                        - agreed
                        - unreadable
                        type: object
                      latency:
                        description: Time per execution.
                        properties:
                          baseline:
                            description: The baseline's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          candidate:
                            description: The candidate's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          change:
                            description: The relative change of the mean; 0.2 is 20% more.
                            type: number
                          interval:
                            description: The confidence interval of the relative change.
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
                          method:
                            description: How the interval was found.
                            maxLength: 253
                            type: string
                          unavailable:
                            description: Why it was not measured.
                            maxLength: 4096
                            type: string
                          unit:
                            description: What the figures count.
                            maxLength: 253
                            type: string
                        type: object
                      networkIsolation:
                        description: 'enforced: each pod found the network closed. open: one did not. none: there was no sandbox.'
                        enum:
                        - enforced
                        - open
                        - none
                        type: string
                      objective:
                        description: 'What the run set out to improve. Default: quality.'
                        maxLength: 253
                        type: string
                      providerTools:
                        description: True if the agent used a provider's own tools or tiers, whose reach and fees Hone does
                          not see.
                        type: boolean
                      receipts:
                        description: The receipts that these figures come from.
                        properties:
                          count:
                            description: How many there are.
                            minimum: 0
                            type: integer
                          digest:
                            description: The digest of all the run's receipts, in the order recorded.
                            maxLength: 71
                            pattern: ^sha256:[0-9a-f]{64}$
                            type: string
                        required:
                        - digest
                        - count
                        type: object
                      tags:
                        description: 'Held-back results by tag: protected tags, then the worst first.'
                        items:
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
                            name:
                              description: The tag, or the expected value.
                              maxLength: 253
                              type: string
                            tasks:
                              description: How many tasks were compared.
                              minimum: 0
                              type: integer
                            unavailable:
                              description: How many of the tasks lack a score. The means leave them out, and gates count them
                                against the candidate.
                              minimum: 0
                              type: integer
                          required:
                          - tasks
                          - baseline
                          - candidate
                          - delta
                          - unavailable
                          - name
                          type: object
                        maxItems: 50
                        type: array
                      tokens:
                        description: Tokens per execution.
                        properties:
                          baseline:
                            description: The baseline's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          candidate:
                            description: The candidate's use.
                            properties:
                              max:
                                description: The largest.
                                type: number
                              mean:
                                description: The mean per execution.
                                type: number
                              p95:
                                description: The 95th percentile.
                                type: number
                            required:
                            - mean
                            - p95
                            - max
                            type: object
                          change:
                            description: The relative change of the mean; 0.2 is 20% more.
                            type: number
                          interval:
                            description: The confidence interval of the relative change.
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
                          method:
                            description: How the interval was found.
                            maxLength: 253
                            type: string
                          unavailable:
                            description: Why it was not measured.
                            maxLength: 4096
                            type: string
                          unit:
                            description: What the figures count.
                            maxLength: 253
                            type: string
                        type: object
                      trajectory:
                        description: How much work the arms did on the way to a right answer.
                        properties:
                          baseline:
                            description: The baseline's work on those tasks.
                            properties:
                              editPayloadBytes:
                                description: Bytes in the arguments of editing tools.
                                type: number
                              edits:
                                description: Calls of an editing tool that succeeded.
                                type: number
                              grossMutationBytes:
                                description: Bytes added plus bytes removed.
                                type: number
                              netMutationBytes:
                                description: Bytes added minus bytes removed.
                                type: number
                              repeatedCalls:
                                description: Calls with the tool and arguments of an earlier one.
                                type: number
                              revisits:
                                description: Edits of lines that the agent had itself written.
                                type: number
                              toolCalls:
                                description: Calls of tools.
                                type: number
                              toolOutputBytes:
                                description: Bytes that tools showed to the model.
                                type: number
                            type: object
                          candidate:
                            description: The candidate's work on those tasks.
                            properties:
                              editPayloadBytes:
                                description: Bytes in the arguments of editing tools.
                                type: number
                              edits:
                                description: Calls of an editing tool that succeeded.
                                type: number
                              grossMutationBytes:
                                description: Bytes added plus bytes removed.
                                type: number
                              netMutationBytes:
                                description: Bytes added minus bytes removed.
                                type: number
                              repeatedCalls:
                                description: Calls with the tool and arguments of an earlier one.
                                type: number
                              revisits:
                                description: Edits of lines that the agent had itself written.
                                type: number
                              toolCalls:
                                description: Calls of tools.
                                type: number
                              toolOutputBytes:
                                description: Bytes that tools showed to the model.
                                type: number
                            type: object
                          tasks:
                            description: Held-back tasks that both arms got fully right, and for which both have spans.
                            minimum: 0
                            type: integer
                          unavailable:
                            description: Why the arms could not be compared.
                            maxLength: 4096
                            type: string
                        type: object
                      validation:
                        description: The validation scores by which this candidate was chosen.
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
                            description: How many of the tasks lack a score. The means leave them out, and gates count them
                              against the candidate.
                            minimum: 0
                            type: integer
                        required:
                        - tasks
                        - baseline
                        - candidate
                        - delta
                        - unavailable
                        type: object
                      withheld:
                        description: Headers and query parameters of the agent's that Hone did not pass to the provider.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 8
                        type: array
                      worse:
                        description: Expected values, shared by five held-back tasks or more, on which the candidate scored
                          lower.
                        items:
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
                            name:
                              description: The tag, or the expected value.
                              maxLength: 253
                              type: string
                            tasks:
                              description: How many tasks were compared.
                              minimum: 0
                              type: integer
                            unavailable:
                              description: How many of the tasks lack a score. The means leave them out, and gates count them
                                against the candidate.
                              minimum: 0
                              type: integer
                          required:
                          - tasks
                          - baseline
                          - candidate
                          - delta
                          - unavailable
                          - name
                          type: object
                        maxItems: 10
                        type: array
                    required:
                    - holdout
                    - tokens
                    - cost
                    - latency
                    - failures
                    - networkIsolation
                    - receipts
                    type: object
                  findings:
                    description: What the run's traces and feedback suggested. Only `evidence` shows that the change helps.
                    items:
                      description: A recurring problem diagnosed from evidence. Only a measurement can show that a change
                        to its surface helps.
                      properties:
                        advice:
                          description: Why that surface, and what to try.
                          maxLength: 4096
                          type: string
                        also:
                          description: Other surfaces that could mend it.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 9
                          type: array
                        count:
                          description: How often it happened.
                          minimum: 0
                          type: integer
                        evidence:
                          description: Citations of the first few spans or feedback events that show it.
                          items:
                            maxLength: 1024
                            type: string
                          maxItems: 5
                          type: array
                        pattern:
                          description: What happened.
                          maxLength: 1024
                          type: string
                        rule:
                          description: The rule that found it.
                          maxLength: 253
                          type: string
                        sessions:
                          description: In how many sessions.
                          minimum: 0
                          type: integer
                        subject:
                          description: The tool, server, skill, hook or step that it is about.
                          maxLength: 253
                          type: string
                        surface:
                          description: The surface to try first; absent if no change to a profile would help.
                          maxLength: 253
                          type: string
                      required:
                      - rule
                      - pattern
                      - count
                      - sessions
                      - evidence
                      - advice
                      type: object
                    maxItems: 20
                    type: array
                  gates:
                    description: Every gate that applied.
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
                  generator:
                    description: The generator that found it.
                    maxLength: 253
                    type: string
                  live:
                    description: How the change is then measured, and whether a regression reverts it.
                    properties:
                      guards:
                        description: Further rates and means from Prometheus. Each can stop or revert a change, and none can
                          show a gain.
                        items:
                          properties:
                            margin:
                              description: The rise that is tolerated. For a rate, 0.01 is one point. For a mean, 0.2 is 20%.
                              minimum: 0.0001
                              type: number
                            mean:
                              description: An amount for each request, such as latency or cost.
                              properties:
                                count:
                                  description: The counters of the requests that it is the sum over, such as request_seconds_count.
                                  maxLength: 1024
                                  pattern: ^([a-zA-Z_:][a-zA-Z0-9_:]*(\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})?|\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})$
                                  type: string
                                sum:
                                  description: The counters of the amount, such as request_seconds_sum.
                                  maxLength: 1024
                                  pattern: ^([a-zA-Z_:][a-zA-Z0-9_:]*(\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})?|\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})$
                                  type: string
                              required:
                              - sum
                              - count
                              type: object
                            name:
                              description: Its name in status and messages.
                              maxLength: 40
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            rate:
                              description: A share of requests, such as errors.
                              properties:
                                events:
                                  description: The counters of the requests to keep rare, such as requests_total{code=~"5.."}.
                                  maxLength: 1024
                                  pattern: ^([a-zA-Z_:][a-zA-Z0-9_:]*(\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})?|\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})$
                                  type: string
                                total:
                                  description: The counters of all requests.
                                  maxLength: 1024
                                  pattern: ^([a-zA-Z_:][a-zA-Z0-9_:]*(\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})?|\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})$
                                  type: string
                              required:
                              - events
                              - total
                              type: object
                            type:
                              description: 'What it keeps from rising: a share of requests, or an amount for each request.'
                              enum:
                              - rate
                              - mean
                              type: string
                          required:
                          - name
                          - type
                          - margin
                          type: object
                          x-kubernetes-validations:
                          - message: 'rate goes only with type: rate'
                            rule: '!has(self.rate) || self.type == ''rate'''
                          - message: 'mean goes only with type: mean'
                            rule: '!has(self.mean) || self.type == ''mean'''
                          - message: 'type: rate needs rate'
                            rule: self.type != 'rate' || has(self.rate)
                          - message: 'type: mean needs mean'
                            rule: self.type != 'mean' || has(self.mean)
                          - message: a margin is below 1 for a rate, where 0.01 is one point, and below 5 for a mean, where
                              0.2 is 20%
                            rule: 'self.margin < (self.type == ''rate'' ? 1.0 : 5.0)'
                        maxItems: 8
                        type: array
                      initialDelay:
                        description: 'How long the change takes to reach the agent, after the write and any rollout. Default:
                          2m.'
                        maxLength: 32
                        pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                      margin:
                        description: 'The fall that is tolerated; 0.02 is two points. Default: 0.02.'
                        maximum: 0.99
                        minimum: 0
                        type: number
                      minSamples:
                        description: 'The fewest samples needed, both before and after the change. With fewer, there is no
                          verdict. Default: 100.'
                        maximum: 1000000000
                        minimum: 1
                        type: integer
                      onRegression:
                        description: 'What to do on a regression or a failed rollout. With revert, approving the Proposal
                          also approves undoing it. Default: report.'
                        enum:
                        - report
                        - revert
                        type: string
                      prometheus:
                        description: Counters that the deployed agent exports.
                        properties:
                          podLabel:
                            description: 'The label that holds each series'' pod, by which a canary is told from its control.
                              Unless given: pod.'
                            maxLength: 253
                            pattern: ^[a-zA-Z_][a-zA-Z0-9_]*$
                            type: string
                          secretRef:
                            description: A Secret labelled hone.dev/endpoint, with baseUrl and an optional token.
                            properties:
                              name:
                                description: The object's name, in the same namespace.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          successes:
                            description: The counters of requests that went well, such as tickets_total{correct="true"}. Hone
                              sums their increase.
                            maxLength: 1024
                            pattern: ^([a-zA-Z_:][a-zA-Z0-9_:]*(\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})?|\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})$
                            type: string
                          total:
                            description: The counters of all requests.
                            maxLength: 1024
                            pattern: ^([a-zA-Z_:][a-zA-Z0-9_:]*(\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})?|\{([^{}"'\\`#]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*')*\})$
                            type: string
                        required:
                        - secretRef
                        - successes
                        - total
                        type: object
                      replay:
                        description: Runs the bytes now in the target, and the prior ones, in sandboxes.
                        properties:
                          budget:
                            description: What the replay may spend.
                            properties:
                              duration:
                                description: How long the run may be active. Time queued, suspended or waiting for quota is
                                  not counted.
                                maxLength: 32
                                pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                                type: string
                              executions:
                                description: How often the agent may run, in all phases, retries included.
                                maximum: 1000000000
                                minimum: 1
                                type: integer
                              tokens:
                                description: 'Tokens of all model calls: the agent''s, the generators'' and the judge''s,
                                  retries included.'
                                maximum: 1000000000000000
                                minimum: 1
                                type: integer
                              usd:
                                description: What those calls may cost, in US dollars, such as "2.50". Every model needs a
                                  price.
                                maxLength: 32
                                pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: set at least one of executions, tokens, usd, duration
                              rule: has(self.executions) || has(self.tokens) || has(self.usd) || has(self.duration)
                            - message: a budget can only be raised
                              rule: has(self.executions) == has(oldSelf.executions) && (!has(self.executions) || int(self.executions)
                                >= int(oldSelf.executions))
                            - message: a budget can only be raised
                              rule: has(self.tokens) == has(oldSelf.tokens) && (!has(self.tokens) || int(self.tokens) >= int(oldSelf.tokens))
                            - message: a budget can only be raised
                              rule: has(self.usd) == has(oldSelf.usd) && (!has(self.usd) || double(self.usd) >= double(oldSelf.usd))
                            - message: a budget can only be raised
                              rule: has(self.duration) == has(oldSelf.duration) && (!has(self.duration) || duration(self.duration)
                                >= duration(oldSelf.duration))
                          tasks:
                            description: Fresh tasks, read when the replay starts. Those that the run had are left out.
                            properties:
                              columns:
                                description: Which column holds what.
                                properties:
                                  expected:
                                    description: 'What the scorer compares its answer with. Unless given: expected, or else
                                      expected_output or expectedOutput.'
                                    maxLength: 253
                                    type: string
                                  group:
                                    description: The task's group. Tasks of one group stay in one split and count as one unit.
                                    maxLength: 253
                                    type: string
                                  id:
                                    description: The task's name in receipts. Without it, a hash of the input.
                                    maxLength: 253
                                    type: string
                                  input:
                                    description: 'What the agent is given: one column, or a JSON object made of several. For
                                      that, give a list of columns, or a mapping from each member''s name to its column.'
                                    x-kubernetes-preserve-unknown-fields: true
                                  split:
                                    description: 'The task''s split: train, validation or holdout.'
                                    maxLength: 253
                                    type: string
                                  state:
                                    description: What the sidecars are reset to before the task, as JSON. It is read only
                                      if a sidecar has a resetPath.
                                    maxLength: 253
                                    type: string
                                  tags:
                                    description: 'The task''s tags: a list, or words separated by spaces, commas or semicolons.'
                                    maxLength: 253
                                    type: string
                                  tests:
                                    description: Hidden test files, in the same form as workspace. Only a container scorer
                                      with hiddenTests gets them.
                                    maxLength: 253
                                    type: string
                                  turns:
                                    description: 'In place of an input: a list of what the user says in a conversation, one
                                      message for each turn.'
                                    maxLength: 253
                                    type: string
                                  user:
                                    description: Instructions for a simulated user, who goes on from the task's input or turns,
                                      if it has any. Unless it is named here, the column is read only if a model has the role
                                      user.
                                    maxLength: 253
                                    type: string
                                  workspace:
                                    description: Files, as a mapping of relative path to text, that are copied into the command's
                                      folder for each attempt. Or the name of a folder in tasks.trees.
                                    maxLength: 253
                                    type: string
                                type: object
                              maxTurns:
                                description: 'The turn after which a simulated user says no more. The conversation is then
                                  scored as it stands. Default: 20.'
                                maximum: 200
                                minimum: 1
                                type: integer
                              only:
                                description: The ids of the only tasks to run. It is for an evaluation, since chosen tasks
                                  prove nothing.
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              sources:
                                description: The files of tasks, in CSV, TSV, JSON Lines, JSON, YAML, xlsx or Parquet, and
                                  corrected feedback.
                                items:
                                  properties:
                                    artifact:
                                      description: The digest that `hone upload` printed.
                                      maxLength: 71
                                      pattern: ^sha256:[0-9a-f]{64}$
                                      type: string
                                    configMapKeyRef:
                                      description: A key of a ConfigMap labelled hone.dev/source. Its value may be packed
                                        with gzip.
                                      properties:
                                        key:
                                          description: The key within it.
                                          maxLength: 253
                                          pattern: ^[-._a-zA-Z0-9]+$
                                          type: string
                                        name:
                                          description: The object's name, in the same namespace.
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                      required:
                                      - name
                                      - key
                                      type: object
                                    feedback:
                                      description: Make a task of each input that the target's public feedback corrects. tasks.columns
                                        does not apply to these.
                                      type: boolean
                                    file:
                                      description: A path from the manifest's folder. `hone apply` uploads it and sends `artifact`
                                        instead.
                                      maxLength: 1024
                                      type: string
                                    format:
                                      description: The file's format. Unless given, its extension or else its content decides.
                                        It may be packed with gzip.
                                      enum:
                                      - csv
                                      - tsv
                                      - jsonl
                                      - json
                                      - yaml
                                      - xlsx
                                      - parquet
                                      type: string
                                    inline:
                                      description: Rows, of 256 KiB at most.
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      maxItems: 20000
                                      type: array
                                    remote:
                                      description: Files at an HTTPS or S3-compatible address. They are read once, when the
                                        run is sealed.
                                      properties:
                                        path:
                                          description: One file, by its path from that address.
                                          maxLength: 1024
                                          minLength: 1
                                          type: string
                                        prefix:
                                          description: In S3, every file whose path from that address starts so. An empty
                                            one takes them all.
                                          maxLength: 1024
                                          type: string
                                        secretRef:
                                          description: A Secret labelled hone.dev/endpoint, with an https:// or s3:// address
                                            in sourceUrl, and any credentials.
                                          properties:
                                            name:
                                              description: The object's name, in the same namespace.
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                          required:
                                          - name
                                          type: object
                                      required:
                                      - secretRef
                                      type: object
                                      x-kubernetes-validations:
                                      - message: set exactly one of path, prefix
                                        rule: '[has(self.path), has(self.prefix)].exists_one(x, x)'
                                    representative:
                                      description: Declares that the feedback gives the right answer for a fair sample of
                                        requests, and not only where the agent was wrong. Only then can its tasks prove a
                                        gain.
                                      type: boolean
                                    sheet:
                                      description: 'The sheet of a workbook. Unless given: the one that has the input''s column.'
                                      maxLength: 253
                                      type: string
                                    split:
                                      description: The split of each row that names none itself.
                                      enum:
                                      - train
                                      - validation
                                      - holdout
                                      type: string
                                  type: object
                                  x-kubernetes-validations:
                                  - message: representative goes only with feedback
                                    rule: '!has(self.representative) || has(self.feedback)'
                                  - message: set exactly one of inline, configMapKeyRef, artifact, file, remote, feedback
                                    rule: '[has(self.inline), has(self.configMapKeyRef), has(self.artifact), has(self.file),
                                      has(self.remote), has(self.feedback)].exists_one(x, x)'
                                  - message: file is read by `hone apply`; with kubectl, run `hone upload FILE` and set artifact
                                    rule: '!has(self.file)'
                                  - message: feedback can only be true, and has no format or sheet
                                    rule: '!has(self.feedback) || (self.feedback && !has(self.format) && !has(self.sheet))'
                                  - message: feedback cannot all be held back, since a search may have seen some of it; remove
                                      split
                                    rule: '!has(self.feedback) || !has(self.split) || self.split != ''holdout'''
                                maxItems: 32
                                minItems: 1
                                type: array
                              splitPercent:
                                description: 'The shares for rows that name no split. Unless given: 40, 20 and 40.'
                                properties:
                                  holdout:
                                    description: The share that is held back for the verdict.
                                    maximum: 100
                                    minimum: 0
                                    type: integer
                                  train:
                                    description: The share that generators see.
                                    maximum: 100
                                    minimum: 0
                                    type: integer
                                  validation:
                                    description: The share that chooses the finalist.
                                    maximum: 100
                                    minimum: 0
                                    type: integer
                                required:
                                - train
                                - validation
                                - holdout
                                type: object
                                x-kubernetes-validations:
                                - message: the three must add up to 100
                                  rule: self.train + self.validation + self.holdout == 100
                              trees:
                                description: Folders of any kind of file, as large as a repository, which a task's workspace
                                  or tests may name.
                                properties:
                                  artifact:
                                    description: The digest that `hone upload` printed for a zip that `hone init` wrote.
                                    maxLength: 71
                                    pattern: ^sha256:[0-9a-f]{64}$
                                    type: string
                                  file:
                                    description: Such a zip, or a folder of folders, by its path from the manifest's folder.
                                      `hone apply` uploads it.
                                    maxLength: 1024
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: set exactly one of artifact, file
                                  rule: '[has(self.artifact), has(self.file)].exists_one(x, x)'
                                - message: file is read by `hone apply`; with kubectl, run `hone upload FILE` and set artifact
                                  rule: '!has(self.file)'
                            required:
                            - sources
                            type: object
                        required:
                        - tasks
                        - budget
                        type: object
                      type:
                        default: rollout
                        description: Where the scores come from. With rollout there are none, and only a failed rollout is
                          a regression.
                        enum:
                        - prometheus
                        - feedback
                        - replay
                        - rollout
                        type: string
                      window:
                        description: 'How long to measure. The baseline is as long. Default: 24h.'
                        maxLength: 32
                        pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'prometheus goes only with type: prometheus'
                      rule: '!has(self.prometheus) || self.type == ''prometheus'''
                    - message: 'replay goes only with type: replay'
                      rule: '!has(self.replay) || self.type == ''replay'''
                    - message: 'type: prometheus needs prometheus'
                      rule: self.type != 'prometheus' || has(self.prometheus)
                    - message: 'type: replay needs replay'
                      rule: self.type != 'replay' || has(self.replay)
                    - message: window must be 1s or more
                      rule: '!has(self.window) || duration(self.window) >= duration(''1s'')'
                    - message: 'guards go only with type: prometheus'
                      rule: '!has(self.guards) || self.type == ''prometheus'''
                    - message: give each guard a name of its own
                      rule: '!has(self.guards) || self.guards.all(a, self.guards.exists_one(b, a.name == b.name))'
                  manifest:
                    description: The digest of the run's sealed manifest.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  rationale:
                    description: Why, in the generator's words.
                    maxLength: 4096
                    type: string
                  restart:
                    description: The workloads that are rolled after the write.
                    items:
                      properties:
                        kind:
                          description: 'Its kind. Rollout is Argo''s. Default: Deployment.'
                          enum:
                          - Deployment
                          - StatefulSet
                          - DaemonSet
                          - Rollout
                          type: string
                        name:
                          description: Its name. It must be labelled hone.dev/restart.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                  run:
                    description: The run that made it.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  runUid:
                    description: That run's UID.
                    maxLength: 253
                    type: string
                  target:
                    description: The ConfigMap that would change.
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
                  warnings:
                    description: What passed the gates, but a reviewer should know.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 10
                    type: array
                  yardstick:
                    description: What counted as better for the target when the run was sealed. It gates nothing.
                    properties:
                      command:
                        description: The command that prints its whole basis.
                        maxLength: 1024
                        type: string
                      cue:
                        description: A short summary of that decision.
                        maxLength: 1024
                        type: string
                      id:
                        description: The decision that was current when the run was sealed.
                        maxLength: 64
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                    required:
                    - id
                    - cue
                    - command
                    type: object
                required:
                - run
                - runUid
                - manifest
                - candidate
                - generator
                - target
                - baseDigest
                - candidateDigest
                - changes
                - diff
                - gates
                - evidence
                - activation
                type: object
            required:
            - sealed
            - digest
            type: object
            x-kubernetes-validations:
            - message: sealed and digest cannot change
              rule: self.sealed == oldSelf.sealed && self.digest == oldSelf.digest
            - message: this Proposal has a final decision, which cannot change
              rule: '!has(oldSelf.review) || oldSelf.review.decision == ''feedback'' || (has(self.review) && self.review ==
                oldSelf.review)'
            - message: a review cannot be removed
              rule: '!has(oldSelf.review) || has(self.review)'
            - message: review.digest is not this Proposal's digest
              rule: '!has(self.review) || !has(self.review.digest) || self.review.digest == self.digest'
          status:
            default: {}
            description: What the operator found.
            properties:
              activation:
                description: The Activation that used the approval.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              activationRequested:
                description: 'Whether the automatic Activation was created. It is not created twice. Default: false.'
                type: boolean
              canary:
                description: Its latest canary. This outlasts the Activation that ran it.
                properties:
                  activation:
                    description: The Activation that ran it.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  reasonCode:
                    description: Why it ended.
                    maxLength: 253
                    type: string
                  state:
                    description: Only one that was left running, or that timed out, can be promoted. One that was stopped
                      is never written.
                    enum:
                    - running
                    - stopped
                    - timed-out
                    - aborted
                    type: string
                required:
                - activation
                - state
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
              observedGeneration:
                default: -1
                description: The generation that this status describes; -1 until the operator has seen the object.
                type: integer
              reversal:
                description: Whether that write is undone now. It is absent until the first revert.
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
              reviews:
                description: The latest 50 reviews, oldest first.
                items:
                  properties:
                    comment:
                      description: Free text.
                      maxLength: 4096
                      type: string
                    decision:
                      description: The reviewer's decision. All but feedback are final.
                      enum:
                      - approve
                      - reject
                      - request-changes
                      - feedback
                      type: string
                    digest:
                      description: The digest of what was reviewed. If given, it must be spec.digest.
                      maxLength: 71
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    reviewer:
                      description: Your user name, as `kubectl auth whoami` prints it.
                      maxLength: 512
                      minLength: 1
                      type: string
                    time:
                      description: When the operator saw it. An approval expires from then.
                      format: date-time
                      maxLength: 40
                      type: string
                  required:
                  - decision
                  - reviewer
                  - time
                  type: object
                maxItems: 50
                type: array
              state:
                description: 'Where it stands. reverted: its write is undone now. stopped: it was approved, but its canary
                  did harm.'
                enum:
                - awaiting-review
                - approved
                - rejected
                - changes-requested
                - activated
                - reverted
                - stopped
                type: string
              undecidedUnder:
                description: 'For a Proposal older than the admission policy: the start of the policy under which it was seen
                  undecided.'
                maxLength: 253
                type: string
              wholeDiff:
                description: Where to read the diff on a cluster, if sealed.diff is cut or holds control characters.
                properties:
                  digest:
                    description: The SHA-256 of the parts' texts, joined.
                    maxLength: 71
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  parts:
                    description: The DiffParts, in order, each as diffpart/NAME.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 100
                    type: array
                required:
                - digest
                - parts
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
