# Generated from operator/hone/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: improvementschedules.hone.dev
spec:
  group: hone.dev
  names:
    categories:
    - hone
    kind: ImprovementSchedule
    plural: improvementschedules
    shortNames:
    - schedule
    - schedules
    singular: improvementschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.target.configMapRef.name
      name: Target
      type: string
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .status.conditions[?(@.type=="Regressed")].status
      name: Regressed
      type: string
    - jsonPath: .status.reasonCode
      name: State
      type: string
    - jsonPath: .status.lastRun.name
      name: Run
      type: string
    - jsonPath: .status.lastRun.outcome
      name: Outcome
      type: string
    - jsonPath: .status.nextScheduleTime
      name: Next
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
        description: Makes ImprovementRuns from a template, at set times or once for each edit of the template.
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
              budget:
                description: What its runs may spend together in a period. A run starts only if its whole budget fits in what
                  is left.
                properties:
                  executions:
                    description: How often the agent may run.
                    maximum: 1000000000
                    minimum: 1
                    type: integer
                  period:
                    description: 'The length of the period, such as 168h. It rolls: the limits hold for the runs that start
                      in any such span.'
                    maxLength: 32
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  tokens:
                    description: Tokens of all model calls.
                    maximum: 1000000000000000
                    minimum: 1
                    type: integer
                  usd:
                    description: What those calls may cost, in US dollars.
                    maxLength: 32
                    pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                    type: string
                required:
                - period
                type: object
                x-kubernetes-validations:
                - message: set at least one of executions, tokens, usd
                  rule: has(self.executions) || has(self.tokens) || has(self.usd)
                - message: period must be 1m or more
                  rule: duration(self.period) >= duration('1m')
              failedRunsHistoryLimit:
                description: 'How many runs are kept that failed, or lacked budget or tasks. Default: 1.'
                maximum: 1000
                minimum: 0
                type: integer
              schedule:
                description: When to run, in a CronJob's syntax, such as "0 3 * * 1". Without it, each edit of the template
                  makes one run.
                maxLength: 253
                type: string
              startingDeadlineSeconds:
                description: How late a run may start. Without it, the latest tick that was missed is made up for, however
                  late.
                maximum: 2147483647
                minimum: 10
                type: integer
              successfulRunsHistoryLimit:
                description: 'How many runs that came to a conclusion are kept. One whose Proposal is still open is kept too.
                  Default: 3.'
                maximum: 1000
                minimum: 0
                type: integer
              suspend:
                description: 'Starts no further run. One that has started goes on. Default: false.'
                type: boolean
              template:
                description: The run to make. Unlike a run's spec, it can be edited.
                properties:
                  metadata:
                    description: The labels and annotations of each run. Editing them counts as an edit of the template.
                    properties:
                      annotations:
                        additionalProperties:
                          maxLength: 4096
                          type: string
                        description: The annotations of each run.
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          maxLength: 4096
                          type: string
                        description: The labels of each run.
                        maxProperties: 64
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: keys under hone.dev/ are Hone's to set. A run's author is named in the schedule's own annotations
                      rule: (!has(self.labels) || self.labels.all(key, !key.startsWith('hone.dev/'))) && (!has(self.annotations)
                        || self.annotations.all(key, !key.startsWith('hone.dev/')))
                  spec:
                    description: The spec of each run.
                    properties:
                      activation:
                        description: What follows approval.
                        properties:
                          canary:
                            description: Try the change on a share of real traffic, and write it only if it is within `live`'s
                              margin.
                            properties:
                              deployment:
                                description: 'The Deployment to copy, labelled hone.dev/canary or hone.dev/restart. Unless
                                  given: the one in target.restart, or else in agent.from.'
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              percent:
                                description: 'The canary''s share of the pods behind the Service. The control gets as many,
                                  and each has at least one. Default: 10.'
                                maximum: 40
                                minimum: 1
                                type: integer
                              timeout:
                                description: 'How long the copies may run. Without a verdict by then, nothing is written.
                                  Default: 24h.'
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
                            description: 'automatic writes on approval; manual waits for someone to create an Activation.
                              Default: automatic.'
                            enum:
                            - automatic
                            - manual
                            type: string
                        type: object
                      agent:
                        description: The agent under test.
                        properties:
                          affinity:
                            description: The affinity for the run's pods, as in a pod.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          annotations:
                            additionalProperties:
                              maxLength: 4096
                              type: string
                            description: Annotations for the pods of every Job of the run.
                            maxProperties: 32
                            type: object
                          command:
                            description: The program and its arguments. No shell reads them. In an agent's command, $(NAME)
                              stands for a variable that Hone sets, such as $(OPENAI_BASE_URL).
                            items:
                              maxLength: 65536
                              pattern: ^[^\x00]*$
                              type: string
                            maxItems: 128
                            type: array
                          concurrency:
                            description: 'How many tasks run at once in each pod. Unless given: 4 for a command, 1 for a server
                              or with a resetPath.'
                            maximum: 256
                            minimum: 1
                            type: integer
                          deterministic:
                            description: 'Declares that the same input and profile always give the same output, so that nothing
                              is repeated. Default: false.'
                            type: boolean
                          egress:
                            description: 'NetworkPolicy egress rules: what else the agent may reach. Unmetered, and noted
                              in the Proposal.'
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 32
                            type: array
                          env:
                            description: Environment variables.
                            items:
                              properties:
                                name:
                                  description: The variable's name.
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][-.A-Za-z0-9_]*$
                                  type: string
                                value:
                                  description: Its value, passed as typed.
                                  maxLength: 65536
                                  pattern: ^[^\x00]*$
                                  type: string
                                valueFrom:
                                  description: Where to read its value.
                                  properties:
                                    configMapKeyRef:
                                      description: A key of a ConfigMap labelled hone.dev/sandbox or, for the agent, of the
                                        target.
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
                                        optional:
                                          description: 'Whether it may be absent. Default: false.'
                                          type: boolean
                                      required:
                                      - name
                                      - key
                                      type: object
                                    fieldRef:
                                      description: A field of the sandbox's own pod. With --local the variable is not set.
                                      properties:
                                        fieldPath:
                                          description: The field.
                                          enum:
                                          - metadata.name
                                          - metadata.namespace
                                          - metadata.uid
                                          - spec.nodeName
                                          - spec.serviceAccountName
                                          - status.hostIP
                                          - status.hostIPs
                                          - status.podIP
                                          - status.podIPs
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                    resourceFieldRef:
                                      description: A resource of the program's own container. With --local the variable is
                                        not set.
                                      properties:
                                        divisor:
                                          description: 'The unit, such as 1Mi. Default: 1.'
                                          x-kubernetes-int-or-string: true
                                        resource:
                                          description: The resource, such as limits.memory.
                                          maxLength: 64
                                          pattern: ^(limits|requests)\.(cpu|memory)$
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                    secretKeyRef:
                                      description: A key of a Secret labelled hone.dev/sandbox. The program sees the value;
                                        receipts and status do not.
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
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef
                                    rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef), has(self.resourceFieldRef)].exists_one(x,
                                      x)'
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of value, valueFrom
                                rule: '[has(self.value), has(self.valueFrom)].exists_one(x, x)'
                            maxItems: 256
                            type: array
                          envFrom:
                            description: ConfigMaps and Secrets whose keys become variables, as in a pod. For the target,
                              each arm gets its profile.
                            items:
                              properties:
                                configMapRef:
                                  description: A ConfigMap labelled hone.dev/sandbox, or the target.
                                  properties:
                                    name:
                                      description: The object's name, in the same namespace.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                    optional:
                                      description: 'Whether it may be absent. Default: false.'
                                      type: boolean
                                  required:
                                  - name
                                  type: object
                                prefix:
                                  description: What is put before each key to name its variable.
                                  maxLength: 253
                                  pattern: ^[-.A-Za-z0-9_]*$
                                  type: string
                                secretRef:
                                  description: A Secret labelled hone.dev/sandbox.
                                  properties:
                                    name:
                                      description: The object's name, in the same namespace.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                    optional:
                                      description: 'Whether it may be absent. Default: false.'
                                      type: boolean
                                  required:
                                  - name
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of configMapRef, secretRef
                                rule: '[has(self.configMapRef), has(self.secretRef)].exists_one(x, x)'
                            maxItems: 32
                            type: array
                          expand:
                            description: Variables for which $(NAME), in `command` and in the values of `env`, stands for
                              the variable's value.
                            items:
                              maxLength: 253
                              pattern: ^[A-Za-z_][-.A-Za-z0-9_]*$
                              type: string
                            maxItems: 256
                            type: array
                          from:
                            description: Fills in the other fields from a deployed pod, and names what differs. A Proposal
                              is stale once that changes.
                            properties:
                              container:
                                description: The name of the container to use. Required if the pod has several.
                                maxLength: 253
                                type: string
                              daemonSet:
                                description: A DaemonSet with one of those labels.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              deployment:
                                description: A Deployment labelled hone.dev/source or hone.dev/restart.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              rollout:
                                description: An Argo Rollout with one of those labels.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              statefulSet:
                                description: A StatefulSet with one of those labels.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of deployment, statefulSet, daemonSet, rollout
                              rule: '[has(self.deployment), has(self.statefulSet), has(self.daemonSet), has(self.rollout)].exists_one(x,
                                x)'
                          http:
                            description: Makes the command a server, called on localhost, or names a service that is already
                              running. Without it, the command runs once a task.
                            properties:
                              answer:
                                description: 'A JSON Pointer to the answer in the response or in each of its events, or ""
                                  for all of it. Unless given: /output, or all of a response that is plain text.'
                                maxLength: 1024
                                pattern: ^(/([^~]|~[01])*)?$
                                type: string
                              body:
                                description: 'The request, as JSON, whose strings may have the placeholders $input, $input.FIELD,
                                  $messages, $taskId and $session. With a protocol, it is merged into that protocol''s request.
                                  Unless given: {"input": "$input"}.'
                                x-kubernetes-preserve-unknown-fields: true
                              headers:
                                description: Further headers for each task's request.
                                items:
                                  properties:
                                    name:
                                      description: The header's name.
                                      maxLength: 128
                                      pattern: ^[-A-Za-z0-9_.]+$
                                      type: string
                                    value:
                                      description: Its value, which may have placeholders. It is stored with the run, so put
                                        a key in valueFrom.
                                      maxLength: 4096
                                      pattern: ^[ -~]*$
                                      type: string
                                    valueFrom:
                                      description: Where to read its value.
                                      properties:
                                        prefix:
                                          description: Text to put before the value, such as "Bearer ".
                                          maxLength: 64
                                          pattern: ^[ -~]*$
                                          type: string
                                        secretKeyRef:
                                          description: A key of a Secret labelled hone.dev/sandbox, or of a running service's
                                            own Secret.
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
                                      required:
                                      - secretKeyRef
                                      type: object
                                  required:
                                  - name
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set exactly one of value, valueFrom
                                    rule: '[has(self.value), has(self.valueFrom)].exists_one(x, x)'
                                maxItems: 32
                                type: array
                              path:
                                description: 'Where each task is posted, unless a running service''s address has a path of
                                  its own. It may have placeholders. Unless given: /, or /v1/chat/completions with the protocol
                                  openai.'
                                maxLength: 1024
                                pattern: ^/[!-~]*$
                                type: string
                              port:
                                description: 'The server''s port, also in $PORT. With --local a free port is used instead.
                                  Default: 8080.'
                                maximum: 65535
                                minimum: 1
                                type: integer
                              protocol:
                                description: 'The protocol that the server speaks: OpenAI''s Chat Completions, or A2A over
                                  JSON-RPC. It gives the request and finds the answer.'
                                enum:
                                - openai
                                - a2a
                                type: string
                              readyPath:
                                description: A path to poll until it answers 2xx. Unless given, the server is ready when it
                                  accepts connections.
                                maxLength: 1024
                                pattern: ^/[!-~]*$
                                type: string
                              secretRef:
                                description: 'In place of `url`: a Secret labelled hone.dev/endpoint, with that whole address
                                  in agentUrl and, if the service needs one, a bearer token in token.'
                                properties:
                                  name:
                                    description: The object's name, in the same namespace.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - name
                                type: object
                              stream:
                                description: How to read a response that is a stream of server-sent events.
                                properties:
                                  end:
                                    description: The name, the `type` or the data of the event that ends the stream. A stream
                                      without it counts as cut off.
                                    maxLength: 253
                                    type: string
                                  event:
                                    description: The name, or the `type`, of the events that hold the answer. Unless given,
                                      those that have no name.
                                    maxLength: 253
                                    type: string
                                  keep:
                                    description: 'Whether the answer is all of those events joined, or the last one. Default:
                                      all.'
                                    enum:
                                    - all
                                    - last
                                    type: string
                                type: object
                              url:
                                description: 'With --local: the address of a service that is already running, which is called
                                  in place of any command.'
                                maxLength: 1024
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: url works only with --local. On a cluster, put it in the key agentUrl of a Secret labelled
                                hone.dev/endpoint, and name that in secretRef
                              rule: '!has(self.url)'
                            - message: set url or secretRef, not both
                              rule: '!has(self.url) || !has(self.secretRef)'
                            - message: a protocol says where the answer is. Leave answer and stream out
                              rule: '!has(self.protocol) || (!has(self.answer) && !has(self.stream))'
                          image:
                            description: The image. Required on a cluster, and ignored with --local.
                            maxLength: 1024
                            type: string
                          imagePullPolicy:
                            description: When to pull the image, as in a pod.
                            enum:
                            - Always
                            - IfNotPresent
                            - Never
                            type: string
                          imagePullSecrets:
                            description: Secrets labelled hone.dev/sandbox, for pulling the run's images.
                            items:
                              properties:
                                name:
                                  description: The object's name, in the same namespace.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 8
                            type: array
                          labels:
                            additionalProperties:
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?)?$
                              type: string
                            description: Labels for every Job of the run and its pods, such as kueue.x-k8s.io/queue-name.
                            maxProperties: 32
                            type: object
                          maxTokensPerTask:
                            description: The most tokens that one task may use. A task that uses more scores 0. Unless given,
                              a task is stopped only if the budget cannot give it what it needs, and then has no score.
                            maximum: 1000000000
                            minimum: 1
                            type: integer
                          nodeSelector:
                            additionalProperties:
                              maxLength: 253
                              type: string
                            description: The node selector for the run's pods, as in a pod.
                            maxProperties: 32
                            type: object
                          priorityClassName:
                            description: The PriorityClass for the run's pods.
                            maxLength: 253
                            type: string
                          profile:
                            description: How the agent gets its profile.
                            properties:
                              env:
                                description: 'Also give each key as an environment variable. Default: false.'
                                type: boolean
                              into:
                                description: Also copy the profile, as a tree, into each task's folder or into a scratch home,
                                  where Claude Code and Codex look for it. Only for a command.
                                enum:
                                - workspace
                                - home
                                type: string
                              layout:
                                description: 'How keys become files. With tree, each lies at its imported path, or else --
                                  in it separates folders. Default: flat.'
                                enum:
                                - flat
                                - tree
                                type: string
                              mountPath:
                                description: 'The read-only folder that holds the profile, also in $HONE_PROFILE. Default:
                                  /profile.'
                                maxLength: 253
                                pattern: ^(/[-._a-zA-Z0-9]+)+/?$
                                type: string
                            type: object
                          resources:
                            description: CPU and memory.
                            properties:
                              limits:
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                description: 'Resource limits, as in a pod. Unless given: 2 CPUs and 1Gi of memory, or the
                                  request if that is more.'
                                maxProperties: 16
                                type: object
                              requests:
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                description: 'Resource requests, as in a pod. Unless given: 100m CPU and 128Mi of memory,
                                  or the limit.'
                                maxProperties: 16
                                type: object
                            type: object
                          runtimeClassName:
                            description: The RuntimeClass for the run's pods; for example a gVisor class.
                            maxLength: 253
                            type: string
                          serviceAccountName:
                            description: A ServiceAccount labelled hone.dev/sandbox, for a cloud's workload identity. Its
                              API token is never mounted.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          sidecars:
                            description: Stand-ins for the services that the agent calls, on localhost.
                            items:
                              properties:
                                command:
                                  description: The program and its arguments. No shell reads them. In an agent's command,
                                    $(NAME) stands for a variable that Hone sets, such as $(OPENAI_BASE_URL).
                                  items:
                                    maxLength: 65536
                                    pattern: ^[^\x00]*$
                                    type: string
                                  maxItems: 128
                                  type: array
                                env:
                                  description: Environment variables.
                                  items:
                                    properties:
                                      name:
                                        description: The variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][-.A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: Its value, passed as typed.
                                        maxLength: 65536
                                        pattern: ^[^\x00]*$
                                        type: string
                                      valueFrom:
                                        description: Where to read its value.
                                        properties:
                                          configMapKeyRef:
                                            description: A key of a ConfigMap labelled hone.dev/sandbox or, for the agent,
                                              of the target.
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
                                              optional:
                                                description: 'Whether it may be absent. Default: false.'
                                                type: boolean
                                            required:
                                            - name
                                            - key
                                            type: object
                                          fieldRef:
                                            description: A field of the sandbox's own pod. With --local the variable is not
                                              set.
                                            properties:
                                              fieldPath:
                                                description: The field.
                                                enum:
                                                - metadata.name
                                                - metadata.namespace
                                                - metadata.uid
                                                - spec.nodeName
                                                - spec.serviceAccountName
                                                - status.hostIP
                                                - status.hostIPs
                                                - status.podIP
                                                - status.podIPs
                                                type: string
                                            required:
                                            - fieldPath
                                            type: object
                                          resourceFieldRef:
                                            description: A resource of the program's own container. With --local the variable
                                              is not set.
                                            properties:
                                              divisor:
                                                description: 'The unit, such as 1Mi. Default: 1.'
                                                x-kubernetes-int-or-string: true
                                              resource:
                                                description: The resource, such as limits.memory.
                                                maxLength: 64
                                                pattern: ^(limits|requests)\.(cpu|memory)$
                                                type: string
                                            required:
                                            - resource
                                            type: object
                                          secretKeyRef:
                                            description: A key of a Secret labelled hone.dev/sandbox. The program sees the
                                              value; receipts and status do not.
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
                                        type: object
                                        x-kubernetes-validations:
                                        - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef
                                          rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef), has(self.resourceFieldRef)].exists_one(x,
                                            x)'
                                    required:
                                    - name
                                    type: object
                                    x-kubernetes-validations:
                                    - message: set exactly one of value, valueFrom
                                      rule: '[has(self.value), has(self.valueFrom)].exists_one(x, x)'
                                  maxItems: 256
                                  type: array
                                image:
                                  description: The image. Required on a cluster, and ignored with --local.
                                  maxLength: 1024
                                  type: string
                                imagePullPolicy:
                                  description: When to pull the image, as in a pod.
                                  enum:
                                  - Always
                                  - IfNotPresent
                                  - Never
                                  type: string
                                name:
                                  description: The container's name.
                                  maxLength: 40
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                port:
                                  description: A port on localhost that must accept connections before the first task.
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                                resetPath:
                                  description: A path on that port to POST to before each attempt, with the task's state as
                                    JSON if it has one. A pod then runs one attempt at a time.
                                  maxLength: 1024
                                  pattern: ^/[!-~]*$
                                  type: string
                                resources:
                                  description: CPU and memory.
                                  properties:
                                    limits:
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                      description: 'Resource limits, as in a pod. Unless given: 2 CPUs and 1Gi of memory,
                                        or the request if that is more.'
                                      maxProperties: 16
                                      type: object
                                    requests:
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                      description: 'Resource requests, as in a pod. Unless given: 100m CPU and 128Mi of memory,
                                        or the limit.'
                                      maxProperties: 16
                                      type: object
                                  type: object
                                statePath:
                                  description: A path on that port to GET after each attempt. It answers with its state, as
                                    JSON, for scorers.
                                  maxLength: 1024
                                  pattern: ^/[!-~]*$
                                  type: string
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: resetPath needs port
                                rule: '!has(self.resetPath) || has(self.port)'
                              - message: statePath needs resetPath, or the state would hold what earlier attempts did
                                rule: '!has(self.statePath) || has(self.resetPath)'
                            maxItems: 8
                            type: array
                          telemetry:
                            description: 'Collect the agent''s OpenTelemetry spans, unless `env` names an OTLP endpoint of
                              its own. Default: true.'
                            type: boolean
                          timeout:
                            description: 'How long one task may take, or one turn of a conversation. Default: 60s.'
                            maxLength: 32
                            pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                            type: string
                          tolerations:
                            description: The tolerations for the run's pods, as in a pod.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 32
                            type: array
                          volumes:
                            description: Volumes as in a pod, each with its mountPath. All but an emptyDir are read-only.
                              Ignored with --local.
                            items:
                              properties:
                                configMap:
                                  description: A ConfigMap labelled hone.dev/sandbox, or the target, for which each arm finds
                                    its own profile.
                                  properties:
                                    defaultMode:
                                      description: 'The mode of its files. Default: 420.'
                                      maximum: 511
                                      minimum: 0
                                      type: integer
                                    items:
                                      description: The keys to give, each with its path. Unless given, every key is a file
                                        of its name.
                                      items:
                                        properties:
                                          key:
                                            description: The key.
                                            maxLength: 253
                                            pattern: ^[-._a-zA-Z0-9]+$
                                            type: string
                                          mode:
                                            description: The file's mode.
                                            maximum: 511
                                            minimum: 0
                                            type: integer
                                          path:
                                            description: Its file, within the volume.
                                            maxLength: 253
                                            pattern: ^[^\x00]+$
                                            type: string
                                        required:
                                        - key
                                        - path
                                        type: object
                                      maxItems: 256
                                      type: array
                                    name:
                                      description: The object's name, in the same namespace.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                    optional:
                                      description: 'Whether the object, or a key in `items`, may be absent. Default: false.'
                                      type: boolean
                                  required:
                                  - name
                                  type: object
                                emptyDir:
                                  description: A folder that the agent can write. Each pod has its own, and it is emptied
                                    whenever /tmp is.
                                  properties:
                                    medium:
                                      description: Memory makes it a tmpfs.
                                      enum:
                                      - ''
                                      - Memory
                                      type: string
                                    sizeLimit:
                                      description: 'How much it may hold. Default: 2Gi.'
                                      x-kubernetes-int-or-string: true
                                  type: object
                                mountPath:
                                  description: Where the agent finds it.
                                  maxLength: 253
                                  pattern: ^(/[-._a-zA-Z0-9]+)+/?$
                                  type: string
                                name:
                                  description: A name for it, which has no effect.
                                  maxLength: 253
                                  type: string
                                projected:
                                  description: Several ConfigMaps and Secrets in one folder.
                                  properties:
                                    defaultMode:
                                      description: 'The mode of its files. Default: 420.'
                                      maximum: 511
                                      minimum: 0
                                      type: integer
                                    sources:
                                      description: The objects whose files share the folder.
                                      items:
                                        properties:
                                          configMap:
                                            description: A ConfigMap labelled hone.dev/sandbox, or the target.
                                            properties:
                                              items:
                                                description: The keys to give, each with its path. Unless given, every key
                                                  is a file of its name.
                                                items:
                                                  properties:
                                                    key:
                                                      description: The key.
                                                      maxLength: 253
                                                      pattern: ^[-._a-zA-Z0-9]+$
                                                      type: string
                                                    mode:
                                                      description: The file's mode.
                                                      maximum: 511
                                                      minimum: 0
                                                      type: integer
                                                    path:
                                                      description: Its file, within the volume.
                                                      maxLength: 253
                                                      pattern: ^[^\x00]+$
                                                      type: string
                                                  required:
                                                  - key
                                                  - path
                                                  type: object
                                                maxItems: 256
                                                type: array
                                              name:
                                                description: The object's name, in the same namespace.
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                type: string
                                              optional:
                                                description: 'Whether the object, or a key in `items`, may be absent. Default:
                                                  false.'
                                                type: boolean
                                            required:
                                            - name
                                            type: object
                                          secret:
                                            description: A Secret labelled hone.dev/sandbox.
                                            properties:
                                              items:
                                                description: The keys to give, each with its path. Unless given, every key
                                                  is a file of its name.
                                                items:
                                                  properties:
                                                    key:
                                                      description: The key.
                                                      maxLength: 253
                                                      pattern: ^[-._a-zA-Z0-9]+$
                                                      type: string
                                                    mode:
                                                      description: The file's mode.
                                                      maximum: 511
                                                      minimum: 0
                                                      type: integer
                                                    path:
                                                      description: Its file, within the volume.
                                                      maxLength: 253
                                                      pattern: ^[^\x00]+$
                                                      type: string
                                                  required:
                                                  - key
                                                  - path
                                                  type: object
                                                maxItems: 256
                                                type: array
                                              name:
                                                description: The object's name, in the same namespace.
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                type: string
                                              optional:
                                                description: 'Whether the object, or a key in `items`, may be absent. Default:
                                                  false.'
                                                type: boolean
                                            required:
                                            - name
                                            type: object
                                        type: object
                                        x-kubernetes-validations:
                                        - message: set exactly one of configMap, secret
                                          rule: '[has(self.configMap), has(self.secret)].exists_one(x, x)'
                                      maxItems: 16
                                      type: array
                                  required:
                                  - sources
                                  type: object
                                secret:
                                  description: A Secret labelled hone.dev/sandbox.
                                  properties:
                                    defaultMode:
                                      description: 'The mode of its files. Default: 420.'
                                      maximum: 511
                                      minimum: 0
                                      type: integer
                                    items:
                                      description: The keys to give, each with its path. Unless given, every key is a file
                                        of its name.
                                      items:
                                        properties:
                                          key:
                                            description: The key.
                                            maxLength: 253
                                            pattern: ^[-._a-zA-Z0-9]+$
                                            type: string
                                          mode:
                                            description: The file's mode.
                                            maximum: 511
                                            minimum: 0
                                            type: integer
                                          path:
                                            description: Its file, within the volume.
                                            maxLength: 253
                                            pattern: ^[^\x00]+$
                                            type: string
                                        required:
                                        - key
                                        - path
                                        type: object
                                      maxItems: 256
                                      type: array
                                    optional:
                                      description: 'Whether the object, or a key in `items`, may be absent. Default: false.'
                                      type: boolean
                                    secretName:
                                      description: The Secret's name, in the same namespace.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - secretName
                                  type: object
                                subPath:
                                  description: The one file or folder of it to mount.
                                  maxLength: 253
                                  pattern: ^[^\x00]+$
                                  type: string
                              required:
                              - mountPath
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of configMap, secret, projected, emptyDir
                                rule: '[has(self.configMap), has(self.secret), has(self.projected), has(self.emptyDir)].exists_one(x,
                                  x)'
                              - message: an emptyDir has nothing for subPath to choose. Leave that out
                                rule: '!has(self.emptyDir) || !has(self.subPath)'
                            maxItems: 32
                            type: array
                          workingDir:
                            description: The folder that takes the place of the image's WORKDIR. Ignored with --local.
                            maxLength: 1024
                            pattern: ^/[^\x00]*$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: timeout must be above zero
                          rule: '!has(self.timeout) || duration(self.timeout) > duration(''0s'')'
                        - message: labels that start with hone.dev/ are Hone's own; use another prefix
                          rule: '!has(self.labels) || self.labels.all(key, !key.startsWith(''hone.dev/''))'
                        - message: 'profile.into needs a command: a server has no folder for each task'
                          rule: '!has(self.http) || !has(self.profile) || !has(self.profile.into)'
                        - message: Hone starts nothing for a running service, so it takes neither sidecars nor from. Leave
                            those out
                          rule: '!has(self.http) || !has(self.http.secretRef) || (!has(self.from) && (!has(self.sidecars)
                            || size(self.sidecars) == 0))'
                        - message: attempts may not share a sidecar that has a resetPath. Leave out concurrency, and raise
                            measurement.parallelism for more pods
                          rule: '!has(self.concurrency) || self.concurrency == 1 || !has(self.sidecars) || self.sidecars.all(sidecar,
                            !has(sidecar.resetPath))'
                      budget:
                        description: What the whole run may spend. Raising it resumes an exhausted run.
                        properties:
                          duration:
                            description: How long the run may be active. Time queued, suspended or waiting for quota is not
                              counted.
                            maxLength: 32
                            pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                            type: string
                          executions:
                            description: How often the agent may run, in all phases, retries included.
                            maximum: 1000000000
                            minimum: 1
                            type: integer
                          tokens:
                            description: 'Tokens of all model calls: the agent''s, the generators'' and the judge''s, retries
                              included.'
                            maximum: 1000000000000000
                            minimum: 1
                            type: integer
                          usd:
                            description: What those calls may cost, in US dollars, such as "2.50". Every model needs a price.
                            maxLength: 32
                            pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set at least one of executions, tokens, usd, duration
                          rule: has(self.executions) || has(self.tokens) || has(self.usd) || has(self.duration)
                      catalog:
                        description: Where to look for a missing skill, tool, server or subagent. It adds the generator `catalog`
                          to the others.
                        properties:
                          candidates:
                            description: 'How many finds to try. Default: 4.'
                            maximum: 16
                            minimum: 1
                            type: integer
                          installed:
                            description: What the agent's image has. A find that needs more is skipped.
                            properties:
                              commands:
                                description: Programs, such as node. The agent's own program need not be listed.
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 256
                                type: array
                              packages:
                                description: The npm and PyPI packages that are installed.
                                items:
                                  properties:
                                    command:
                                      description: What starts it, if it is an MCP server.
                                      items:
                                        maxLength: 65536
                                        pattern: ^[^\x00]*$
                                        type: string
                                      maxItems: 16
                                      type: array
                                    imports:
                                      description: The Python modules that it provides, where they are not named as it is.
                                      items:
                                        maxLength: 253
                                        type: string
                                      maxItems: 16
                                      type: array
                                    name:
                                      description: Its name there.
                                      maxLength: 253
                                      type: string
                                    registry:
                                      description: Where it came from.
                                      enum:
                                      - npm
                                      - pypi
                                      type: string
                                    version:
                                      description: The release that is installed.
                                      maxLength: 253
                                      type: string
                                  required:
                                  - registry
                                  - name
                                  - version
                                  type: object
                                maxItems: 256
                                type: array
                              tools:
                                description: Tools that the agent can carry out once its profile defines them.
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 256
                                type: array
                            type: object
                          licences:
                            description: 'The SPDX identifiers that are allowed. Unless given: MIT, Apache-2.0, BSD-2-Clause,
                              BSD-3-Clause, ISC, 0BSD, CC0-1.0 and Unlicense. Default: ["MIT", "Apache-2.0", "BSD-2-Clause",
                              "BSD-3-Clause", "ISC", "0BSD", "CC0-1.0", "Unlicense"].'
                            items:
                              maxLength: 128
                              minLength: 1
                              type: string
                            maxItems: 64
                            minItems: 1
                            type: array
                          npm:
                            description: An npm registry, for the licences of servers published there.
                            properties:
                              secretRef:
                                description: A Secret labelled hone.dev/endpoint, with baseUrl and optionally token and username.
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
                          osv:
                            description: A server with OSV's API. Without it, a find with a commit or a package is blocked.
                            properties:
                              secretRef:
                                description: A Secret labelled hone.dev/endpoint, with baseUrl and optionally token and username.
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
                          pypi:
                            description: A server with PyPI's JSON API, for the licences of servers published there.
                            properties:
                              secretRef:
                                description: A Secret labelled hone.dev/endpoint, with baseUrl and optionally token and username.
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
                          query:
                            description: Words to look for, beside what findings say is missing.
                            maxLength: 253
                            minLength: 1
                            type: string
                          sources:
                            description: Where to look, the preferred first.
                            items:
                              properties:
                                artifact:
                                  description: The digest that `hone upload` printed for a tar.
                                  maxLength: 71
                                  pattern: ^sha256:[0-9a-f]{64}$
                                  type: string
                                file:
                                  description: A folder or a tar, from the manifest's folder. `hone apply` uploads it and
                                    sends `artifact` instead.
                                  maxLength: 1024
                                  type: string
                                git:
                                  description: A git repository, over HTTP or HTTPS.
                                  properties:
                                    path:
                                      description: The repository, below baseUrl, such as acme/skills.git. Unless given, baseUrl
                                        is the repository.
                                      maxLength: 253
                                      type: string
                                    ref:
                                      description: 'A branch, a tag or a whole commit hash. Default: HEAD.'
                                      maxLength: 253
                                      minLength: 1
                                      type: string
                                    secretRef:
                                      description: A Secret labelled hone.dev/endpoint, with baseUrl and optionally token
                                        and username.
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
                                licence:
                                  description: The SPDX licence of whatever in this folder or repository states none.
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                mcpRegistry:
                                  description: A server with the MCP Registry's API.
                                  properties:
                                    secretRef:
                                      description: A Secret labelled hone.dev/endpoint, with baseUrl and optionally token
                                        and username.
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
                                name:
                                  description: What status and rationales call it.
                                  maxLength: 40
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of file, artifact, git, mcpRegistry
                                rule: '[has(self.file), has(self.artifact), has(self.git), has(self.mcpRegistry)].exists_one(x,
                                  x)'
                              - message: file is read by `hone apply`; with kubectl, run `hone upload FILE` and set artifact
                                rule: '!has(self.file)'
                            maxItems: 8
                            minItems: 1
                            type: array
                        required:
                        - sources
                        type: object
                      compare:
                        description: A change to compare with the agent as it is, on every task, in place of a search.
                        properties:
                          agent:
                            description: 'The fields of the agent that differ. Mappings are merged, env is merged by name,
                              and null removes a field. With `$patch: replace` it is the whole agent.'
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          configMapRef:
                            description: 'The other profile, whole: a ConfigMap labelled hone.dev/source or hone.dev/target.'
                            properties:
                              name:
                                description: The object's name, in the same namespace.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          margin:
                            description: 'The drop that must be ruled out for the verdict no-worse; 0.05 is five points. Default:
                              0.05.'
                            maximum: 0.5
                            minimum: 0.001
                            type: number
                          models:
                            additionalProperties:
                              maxLength: 253
                              type: string
                            description: 'For a name in the run''s models, the other entry that answers the candidate''s calls
                              to it, as in {main: next}.'
                            maxProperties: 16
                            type: object
                          propose:
                            description: 'Make a Proposal of a change that is better or no worse. That is a look at the tasks.
                              Default: false.'
                            type: boolean
                          rationale:
                            description: Why, for the reviewer.
                            maxLength: 4096
                            type: string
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
                        x-kubernetes-validations:
                        - message: say what differs, with set, remove, configMapRef, agent or models
                          rule: has(self.set) || has(self.remove) || has(self.configMapRef) || has(self.agent) || has(self.models)
                        - message: configMapRef is the whole other profile, so it goes with neither set nor remove
                          rule: '!has(self.configMapRef) || !(has(self.set) || has(self.remove))'
                        - message: propose needs a change of the profile alone, since Hone writes nothing else. Leave out
                            agent and models
                          rule: '!has(self.propose) || !self.propose || !(has(self.agent) || has(self.models))'
                      criteria:
                        description: Further scorers. Each is reported, and can block a change, but only `scorer` can show
                          a gain.
                        items:
                          properties:
                            column:
                              description: The column with its expected value. It then applies only to the tasks that have
                                that column filled. Unless given, a scorer that needs a value takes the task's expected one.
                              maxLength: 253
                              type: string
                            config:
                              description: A plug-in's options.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            container:
                              description: 'A command in a pod of its own: it reads {input, expected, output} on stdin and
                                prints a score from 0 to 1.'
                              properties:
                                command:
                                  description: The program and its arguments. No shell reads them. In an agent's command,
                                    $(NAME) stands for a variable that Hone sets, such as $(OPENAI_BASE_URL).
                                  items:
                                    maxLength: 65536
                                    pattern: ^[^\x00]*$
                                    type: string
                                  maxItems: 128
                                  type: array
                                env:
                                  description: Environment variables.
                                  items:
                                    properties:
                                      name:
                                        description: The variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][-.A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: Its value, passed as typed.
                                        maxLength: 65536
                                        pattern: ^[^\x00]*$
                                        type: string
                                      valueFrom:
                                        description: Where to read its value.
                                        properties:
                                          configMapKeyRef:
                                            description: A key of a ConfigMap labelled hone.dev/sandbox or, for the agent,
                                              of the target.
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
                                              optional:
                                                description: 'Whether it may be absent. Default: false.'
                                                type: boolean
                                            required:
                                            - name
                                            - key
                                            type: object
                                          fieldRef:
                                            description: A field of the sandbox's own pod. With --local the variable is not
                                              set.
                                            properties:
                                              fieldPath:
                                                description: The field.
                                                enum:
                                                - metadata.name
                                                - metadata.namespace
                                                - metadata.uid
                                                - spec.nodeName
                                                - spec.serviceAccountName
                                                - status.hostIP
                                                - status.hostIPs
                                                - status.podIP
                                                - status.podIPs
                                                type: string
                                            required:
                                            - fieldPath
                                            type: object
                                          resourceFieldRef:
                                            description: A resource of the program's own container. With --local the variable
                                              is not set.
                                            properties:
                                              divisor:
                                                description: 'The unit, such as 1Mi. Default: 1.'
                                                x-kubernetes-int-or-string: true
                                              resource:
                                                description: The resource, such as limits.memory.
                                                maxLength: 64
                                                pattern: ^(limits|requests)\.(cpu|memory)$
                                                type: string
                                            required:
                                            - resource
                                            type: object
                                          secretKeyRef:
                                            description: A key of a Secret labelled hone.dev/sandbox. The program sees the
                                              value; receipts and status do not.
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
                                        type: object
                                        x-kubernetes-validations:
                                        - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef
                                          rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef), has(self.resourceFieldRef)].exists_one(x,
                                            x)'
                                    required:
                                    - name
                                    type: object
                                    x-kubernetes-validations:
                                    - message: set exactly one of value, valueFrom
                                      rule: '[has(self.value), has(self.valueFrom)].exists_one(x, x)'
                                  maxItems: 256
                                  type: array
                                hiddenTests:
                                  description: Run it in a copy of what the agent left, with the task's tests laid over. With
                                    compare, it passes if it prints the expected value, which it is not given. With token,
                                    it prints the token from its stdin and then the score.
                                  enum:
                                  - compare
                                  - token
                                  type: string
                                image:
                                  description: The image. Required on a cluster, and ignored with --local.
                                  maxLength: 1024
                                  type: string
                                imagePullPolicy:
                                  description: When to pull the image, as in a pod.
                                  enum:
                                  - Always
                                  - IfNotPresent
                                  - Never
                                  type: string
                                passFail:
                                  description: 'Declares that it prints only 0 or 1, so that the exact test for pass and fail
                                    applies. Default: false.'
                                  type: boolean
                                resources:
                                  description: CPU and memory.
                                  properties:
                                    limits:
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                      description: 'Resource limits, as in a pod. Unless given: 2 CPUs and 1Gi of memory,
                                        or the request if that is more.'
                                      maxProperties: 16
                                      type: object
                                    requests:
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                      description: 'Resource requests, as in a pod. Unless given: 100m CPU and 128Mi of memory,
                                        or the limit.'
                                      maxProperties: 16
                                      type: object
                                  type: object
                                timeout:
                                  description: 'How long one task may take, or one turn of a conversation. Default: 60s.'
                                  maxLength: 32
                                  pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                                  type: string
                                transcript:
                                  description: 'Add the whole transcript to what it reads on stdin. Unless given: only for
                                    a conversation.'
                                  type: boolean
                              type: object
                              x-kubernetes-validations:
                              - message: timeout must be above zero
                                rule: '!has(self.timeout) || duration(self.timeout) > duration(''0s'')'
                            contains:
                              description: The answer contains the expected value, or each of a list of them.
                              properties:
                                ignoreCase:
                                  description: 'Ignore letter case when comparing. Default: false.'
                                  type: boolean
                                match:
                                  description: 'How many members of an expected list the answer must contain. Unless given:
                                    all, or any with negate.'
                                  enum:
                                  - all
                                  - any
                                  type: string
                              type: object
                            exact:
                              description: The answer equals the expected value, or any of a list of them.
                              properties:
                                ignoreCase:
                                  description: 'Ignore letter case when comparing. Default: false.'
                                  type: boolean
                              type: object
                            json:
                              description: The answer holds one JSON value, which is equal to the expected value.
                              properties:
                                pointer:
                                  description: A JSON Pointer to the part of the output that is compared.
                                  maxLength: 1024
                                  pattern: ^(/([^~]|~[01])*)?$
                                  type: string
                                subset:
                                  description: 'Allow members that the expected value lacks. Default: false.'
                                  type: boolean
                              type: object
                            judge:
                              description: A model with the role judge scores by a rubric.
                              properties:
                                assertions:
                                  description: Each task's expected value is assertions, as for that scorer. The model is
                                    asked about those of the type llm-rubric, and only if all others hold.
                                  type: boolean
                                examples:
                                  description: Answers that you scored. The judge scores them too, without your scores, and
                                    its agreement is reported.
                                  items:
                                    properties:
                                      expected:
                                        description: Its reference, if it has one.
                                        x-kubernetes-preserve-unknown-fields: true
                                      input:
                                        description: The task.
                                        x-kubernetes-preserve-unknown-fields: true
                                      output:
                                        description: An answer to it.
                                        maxLength: 16384
                                        type: string
                                      score:
                                        description: What you would give that answer.
                                        maximum: 1
                                        minimum: 0
                                        type: number
                                    required:
                                    - input
                                    - output
                                    - score
                                    type: object
                                  maxItems: 200
                                  type: array
                                passFail:
                                  description: 'Ask the judge for 0 or 1, which models give more reliably than degrees. Default:
                                    true.'
                                  type: boolean
                                rubric:
                                  description: 'What a good answer is. Unless given: correct, complete, and in agreement with
                                    any expected value.'
                                  maxLength: 16384
                                  type: string
                                transcript:
                                  description: 'Show the judge every turn and tool call, and not only the answer. Unless given:
                                    only for a conversation.'
                                  type: boolean
                              type: object
                            margin:
                              description: The drop that must be ruled out; 0.1 is ten points. Unless given, only a drop that
                                is shown blocks a change.
                              maximum: 0.5
                              minimum: 0.001
                              type: number
                            name:
                              description: What it is called in figures and messages.
                              maxLength: 40
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            negate:
                              description: 'Score 1 where the scorer gives 0, and the reverse. Use it for what the agent must
                                never say. Default: false.'
                              type: boolean
                            numeric:
                              description: The number that the answer concludes with equals the expected one, or any of a
                                list of them.
                              properties:
                                relativeTolerance:
                                  description: 'The difference allowed, as a fraction of the expected value. Default: 0.'
                                  minimum: 0
                                  type: number
                                tolerance:
                                  description: 'The absolute difference allowed. Default: 0.'
                                  minimum: 0
                                  type: number
                              type: object
                            regex:
                              description: The answer matches a regular expression.
                              properties:
                                ignoreCase:
                                  description: 'Ignore letter case when comparing. Default: false.'
                                  type: boolean
                                pattern:
                                  description: The regular expression to search for in the output. Its first group, if it
                                    has one, must equal the expected value. Unless given, each task's expected value is the
                                    pattern.
                                  maxLength: 4096
                                  type: string
                              type: object
                            replies:
                              description: 'What counts as the answer in a conversation: the last reply, all as one text,
                                or each, with the lowest score. Unless given: each with negate, all for contains and regex
                                with a simulated user, and otherwise last.'
                              enum:
                              - last
                              - all
                              - each
                              type: string
                            state:
                              description: A sidecar's end state equals the expected value.
                              properties:
                                pointer:
                                  description: A JSON Pointer to the part of the state that is compared.
                                  maxLength: 1024
                                  pattern: ^(/([^~]|~[01])*)?$
                                  type: string
                                sidecar:
                                  description: The sidecar whose state is compared. Required if several have a statePath.
                                  maxLength: 40
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                subset:
                                  description: 'Allow members that the expected value lacks. Default: false.'
                                  type: boolean
                              type: object
                            strict:
                              description: 'Block a change that fails it on any one task that passed before, once repeats
                                have confirmed that. Default: false.'
                              type: boolean
                            toolCalls:
                              description: The agent's model called the tools in the expected list of {name, arguments}, and
                                no others.
                              properties:
                                forbidden:
                                  description: Tools that must never be called, whatever the result. A criterion with these
                                    needs no expected value.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 64
                                  minItems: 1
                                  type: array
                                ignoreResults:
                                  description: A regular expression, such as ^Error. A call whose result matches it is left
                                    out of the comparison.
                                  maxLength: 1024
                                  type: string
                                only:
                                  description: 'The tools whose calls are compared, on both sides. Unless given: all.'
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 64
                                  minItems: 1
                                  type: array
                                ordered:
                                  description: 'Whether the calls must come in the expected order. Default: true.'
                                  type: boolean
                                subset:
                                  description: 'Allow arguments, at any depth, that the expected call lacks. Default: false.'
                                  type: boolean
                              type: object
                            type:
                              default: exact
                              description: exact, contains, regex, numeric, f1, json, assertions, tool-calls, state, container,
                                judge, or a plug-in.
                              maxLength: 40
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: 'exact goes only with type: exact'
                            rule: '!has(self.exact) || self.type == ''exact'''
                          - message: 'contains goes only with type: contains'
                            rule: '!has(self.contains) || self.type == ''contains'''
                          - message: 'regex goes only with type: regex'
                            rule: '!has(self.regex) || self.type == ''regex'''
                          - message: 'numeric goes only with type: numeric'
                            rule: '!has(self.numeric) || self.type == ''numeric'''
                          - message: 'json goes only with type: json'
                            rule: '!has(self.json) || self.type == ''json'''
                          - message: 'toolCalls goes only with type: tool-calls'
                            rule: '!has(self.toolCalls) || self.type == ''tool-calls'''
                          - message: 'state goes only with type: state'
                            rule: '!has(self.state) || self.type == ''state'''
                          - message: 'container goes only with type: container'
                            rule: '!has(self.container) || self.type == ''container'''
                          - message: 'judge goes only with type: judge'
                            rule: '!has(self.judge) || self.type == ''judge'''
                          - message: 'type: container needs container'
                            rule: self.type != 'container' || has(self.container)
                          - message: margin allows a drop, and strict allows none. Set only one of them
                            rule: '!has(self.margin) || !has(self.strict) || !self.strict'
                        maxItems: 16
                        type: array
                      documents:
                        description: 'What generators may take knowledge from: Markdown, plain text, or rows of {source, text,
                          date}. A file may also be a folder, a compressed file or a tar archive.'
                        items:
                          properties:
                            artifact:
                              description: The digest that `hone upload` printed.
                              maxLength: 71
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                            configMapKeyRef:
                              description: A key of a ConfigMap labelled hone.dev/source. Its value may be packed with gzip.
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
                            date:
                              description: The date, as in 2026-01-31, of each document that gives none itself. Unless given,
                                the day of the run.
                              maxLength: 10
                              pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}$
                              type: string
                            file:
                              description: A path from the manifest's folder. `hone apply` uploads it and sends `artifact`
                                instead.
                              maxLength: 1024
                              type: string
                            inline:
                              description: Rows, of 256 KiB at most.
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              maxItems: 20000
                              type: array
                            name:
                              description: What passages give as their source. `hone apply` gives it the file's name. Files
                                in a folder keep their own.
                              maxLength: 253
                              type: string
                            remote:
                              description: Files at an HTTPS or S3-compatible address. They are read once, when the run is
                                sealed.
                              properties:
                                path:
                                  description: One file, by its path from that address.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                prefix:
                                  description: In S3, every file whose path from that address starts so. An empty one takes
                                    them all.
                                  maxLength: 1024
                                  type: string
                                secretRef:
                                  description: A Secret labelled hone.dev/endpoint, with an https:// or s3:// address in sourceUrl,
                                    and any credentials.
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
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of inline, configMapKeyRef, artifact, file, remote
                            rule: '[has(self.inline), has(self.configMapKeyRef), has(self.artifact), has(self.file), has(self.remote)].exists_one(x,
                              x)'
                          - message: file is read by `hone apply`; with kubectl, run `hone upload FILE` and set artifact
                            rule: '!has(self.file)'
                        maxItems: 32
                        type: array
                      evidence:
                        description: Traces and feedback from real use. Their findings choose among the default generators,
                          and go in the Proposal.
                        properties:
                          feedback:
                            description: 'Also read the target''s public feedback. Default: false.'
                            type: boolean
                          sources:
                            description: Traces, in any format that `hone observe` reads. A file may be compressed, or be
                              a folder or a tar archive.
                            items:
                              properties:
                                artifact:
                                  description: The digest that `hone upload` printed.
                                  maxLength: 71
                                  pattern: ^sha256:[0-9a-f]{64}$
                                  type: string
                                configMapKeyRef:
                                  description: A key of a ConfigMap labelled hone.dev/source. Its value may be packed with
                                    gzip.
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
                                file:
                                  description: A path from the manifest's folder. `hone apply` uploads it and sends `artifact`
                                    instead.
                                  maxLength: 1024
                                  type: string
                                inline:
                                  description: Rows, of 256 KiB at most.
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  maxItems: 20000
                                  type: array
                                name:
                                  description: What citations call it. `hone apply` gives it the file's name.
                                  maxLength: 253
                                  type: string
                                remote:
                                  description: Files at an HTTPS or S3-compatible address. They are read once, when the run
                                    is sealed.
                                  properties:
                                    path:
                                      description: One file, by its path from that address.
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    prefix:
                                      description: In S3, every file whose path from that address starts so. An empty one
                                        takes them all.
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
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of inline, configMapKeyRef, artifact, file, remote
                                rule: '[has(self.inline), has(self.configMapKeyRef), has(self.artifact), has(self.file), has(self.remote)].exists_one(x,
                                  x)'
                              - message: file is read by `hone apply`; with kubectl, run `hone upload FILE` and set artifact
                                rule: '!has(self.file)'
                            maxItems: 32
                            type: array
                        type: object
                        x-kubernetes-validations:
                        - message: 'list sources, or set feedback: true'
                          rule: (has(self.sources) && size(self.sources) > 0) || (has(self.feedback) && self.feedback)
                      follows:
                        description: An earlier Proposal for the same target to start from. Its change, rebased on the target's
                          present bytes, seeds the search, and its reviewers' comments are a finding.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      gates:
                        description: What a candidate must show.
                        properties:
                          check:
                            description: A command that each candidate which changes code must pass before validation, as
                              part of the static gate.
                            properties:
                              command:
                                description: The command to run in the agent's sandbox, in a copy of the candidate. It passes
                                  if it exits with status 0.
                                items:
                                  maxLength: 65536
                                  pattern: ^[^\x00]*$
                                  type: string
                                maxItems: 128
                                minItems: 1
                                type: array
                              timeout:
                                description: 'How long it may take. Default: 60s.'
                                maxLength: 32
                                pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                                type: string
                            required:
                            - command
                            type: object
                            x-kubernetes-validations:
                            - message: timeout must be above zero
                              rule: '!has(self.timeout) || duration(self.timeout) > duration(''0s'')'
                          confidence:
                            description: 'The confidence of the two-sided interval. Default: 0.95.'
                            maximum: 0.999999
                            minimum: 0.95
                            type: number
                          maxChangedKeys:
                            description: 'How many keys a candidate may change. Default: 500.'
                            maximum: 500
                            minimum: 1
                            type: integer
                          maxCostIncrease:
                            description: The rise in the agent's mean cost that its interval must stay under; 0.2 is 20%.
                            minimum: 0
                            type: number
                          maxGrowthBytes:
                            description: How much larger than the baseline a candidate may be.
                            maximum: 921600
                            minimum: 0
                            type: integer
                          maxLatencyIncrease:
                            description: The rise in mean latency that its interval must stay under; 0.2 is 20%.
                            minimum: 0
                            type: number
                          maxLooks:
                            description: A limit on the looks at one held-back task. Without it, each further look is only
                              held to a stricter level.
                            maximum: 1000
                            minimum: 1
                            type: integer
                          maxProfileBytes:
                            description: 'The largest profile allowed. Default: 921600.'
                            maximum: 921600
                            minimum: 1
                            type: integer
                          minGain:
                            description: 'The gain that the whole interval must lie above; 0.02 is two points. Default: 0.'
                            maximum: 0.99
                            minimum: 0
                            type: number
                          protectedTags:
                            description: Tags whose held-back score may not fall.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 20
                            type: array
                        type: object
                      generators:
                        description: Where candidates come from. Unless given, every generator that applies. With none, the
                          run is an evaluation.
                        items:
                          properties:
                            ablate:
                              description: Removes one skill, tool, MCP server, subagent or prompt section at a time.
                              properties:
                                combine:
                                  description: 'Also try together the removals that each helped. Default: true.'
                                  type: boolean
                                kinds:
                                  description: 'What it may remove: skill, tool, server, subagent or section. Unless given,
                                    all.'
                                  items:
                                    enum:
                                    - skill
                                    - tool
                                    - server
                                    - subagent
                                    - section
                                    type: string
                                  maxItems: 5
                                  minItems: 1
                                  type: array
                                removals:
                                  description: 'How many to try, each alone. Those that findings name come first, then the
                                    largest. Default: 8.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                              type: object
                            attribute:
                              description: Traces failures to a model call and a cause, and has a model make one edit there.
                              properties:
                                batch:
                                  description: 'How many training tasks to run at each step. Default: 12.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                keys:
                                  description: The keys to change. Unless given, the prose of the prompt and skills surfaces,
                                    or the tools or code.
                                  items:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                maxTextLength:
                                  description: 'A key with more characters than this is left alone, since the model is shown
                                    all of it. Default: 16000.'
                                  maximum: 1048576
                                  minimum: 1
                                  type: integer
                                steps:
                                  description: 'How many times to try. Each gives at most one candidate. Default: 4.'
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                              type: object
                            authored:
                              description: A person's change.
                              properties:
                                rationale:
                                  description: Why, for the reviewer.
                                  maxLength: 4096
                                  type: string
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
                            codeEdit:
                              description: Has a model patch the code, from failing tasks.
                              properties:
                                batch:
                                  description: 'How many training tasks to run at each step. Default: 12.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                edits:
                                  description: 'The most lines, descriptions or passages of code that one step may change.
                                    Default: 3.'
                                  maximum: 16
                                  minimum: 1
                                  type: integer
                                keys:
                                  description: The keys to change. Unless given, the prose of the prompt and skills surfaces,
                                    or the tools or code.
                                  items:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                maxTextLength:
                                  description: 'A key with more characters than this is left alone, since the model is shown
                                    all of it. Default: 16000.'
                                  maximum: 1048576
                                  minimum: 1
                                  type: integer
                                steps:
                                  description: 'How many times to try. Each gives at most one candidate. Default: 4.'
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                              type: object
                            composed:
                              description: Chains generators, each starting from the best profile so far.
                              properties:
                                steps:
                                  description: The generators, in order.
                                  items:
                                    properties:
                                      ablate:
                                        description: Removes one skill, tool, MCP server, subagent or prompt section at a
                                          time.
                                        properties:
                                          combine:
                                            description: 'Also try together the removals that each helped. Default: true.'
                                            type: boolean
                                          kinds:
                                            description: 'What it may remove: skill, tool, server, subagent or section. Unless
                                              given, all.'
                                            items:
                                              enum:
                                              - skill
                                              - tool
                                              - server
                                              - subagent
                                              - section
                                              type: string
                                            maxItems: 5
                                            minItems: 1
                                            type: array
                                          removals:
                                            description: 'How many to try, each alone. Those that findings name come first,
                                              then the largest. Default: 8.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                        type: object
                                      attribute:
                                        description: Traces failures to a model call and a cause, and has a model make one
                                          edit there.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run at each step. Default: 12.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          keys:
                                            description: The keys to change. Unless given, the prose of the prompt and skills
                                              surfaces, or the tools or code.
                                            items:
                                              maxLength: 253
                                              pattern: ^[-._a-zA-Z0-9]+$
                                              type: string
                                            maxItems: 32
                                            minItems: 1
                                            type: array
                                          maxTextLength:
                                            description: 'A key with more characters than this is left alone, since the model
                                              is shown all of it. Default: 16000.'
                                            maximum: 1048576
                                            minimum: 1
                                            type: integer
                                          steps:
                                            description: 'How many times to try. Each gives at most one candidate. Default:
                                              4.'
                                            maximum: 100
                                            minimum: 1
                                            type: integer
                                        type: object
                                      authored:
                                        description: A person's change.
                                        properties:
                                          rationale:
                                            description: Why, for the reviewer.
                                            maxLength: 4096
                                            type: string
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
                                      codeEdit:
                                        description: Has a model patch the code, from failing tasks.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run at each step. Default: 12.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          edits:
                                            description: 'The most lines, descriptions or passages of code that one step may
                                              change. Default: 3.'
                                            maximum: 16
                                            minimum: 1
                                            type: integer
                                          keys:
                                            description: The keys to change. Unless given, the prose of the prompt and skills
                                              surfaces, or the tools or code.
                                            items:
                                              maxLength: 253
                                              pattern: ^[-._a-zA-Z0-9]+$
                                              type: string
                                            maxItems: 32
                                            minItems: 1
                                            type: array
                                          maxTextLength:
                                            description: 'A key with more characters than this is left alone, since the model
                                              is shown all of it. Default: 16000.'
                                            maximum: 1048576
                                            minimum: 1
                                            type: integer
                                          steps:
                                            description: 'How many times to try. Each gives at most one candidate. Default:
                                              4.'
                                            maximum: 100
                                            minimum: 1
                                            type: integer
                                        type: object
                                      config:
                                        description: Options for a plug-in or a container.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      curate:
                                        description: Merges, drops and adds entries of memory.
                                        properties:
                                          key:
                                            description: The key to change. Unless given, those of the memory surface.
                                            maxLength: 253
                                            pattern: ^[-._a-zA-Z0-9]+$
                                            type: string
                                        type: object
                                      examples:
                                        description: Adds, replaces or prunes examples, from training tasks.
                                        properties:
                                          key:
                                            description: The key to change. Unless given, the first that matches examples*.
                                            maxLength: 253
                                            pattern: ^[-._a-zA-Z0-9]+$
                                            type: string
                                          picks:
                                            description: 'How to choose them: evenly by label, from the baseline''s failures,
                                              or at random. Default: ["balanced", "failed", "random"].'
                                            items:
                                              enum:
                                              - balanced
                                              - failed
                                              - random
                                              type: string
                                            maxItems: 3
                                            minItems: 1
                                            type: array
                                          sizes:
                                            description: 'How many examples to try adding. With few training tasks they shrink
                                              in proportion. Unless given: 32, 128 and 512, or for an agent that calls a model
                                              4, 16 and 64.'
                                            items:
                                              maximum: 20000
                                              minimum: 1
                                              type: integer
                                            maxItems: 8
                                            minItems: 1
                                            type: array
                                        type: object
                                      gepa:
                                        description: Has a model rewrite whole texts, starting from a Pareto front of candidates.
                                        properties:
                                          batch:
                                            description: 'How many training tasks a rewrite is made from, and must do better
                                              on before it is submitted. Default: 4.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          keys:
                                            description: The keys to change. Unless given, the prose of the prompt and skills
                                              surfaces, or the tools or code.
                                            items:
                                              maxLength: 253
                                              pattern: ^[-._a-zA-Z0-9]+$
                                              type: string
                                            maxItems: 32
                                            minItems: 1
                                            type: array
                                          maxTextLength:
                                            description: 'A key with more characters than this is left alone, since the model
                                              is shown all of it. Default: 16000.'
                                            maximum: 1048576
                                            minimum: 1
                                            type: integer
                                          steps:
                                            description: 'How many times to try. Each gives at most one candidate. Default:
                                              6.'
                                            maximum: 100
                                            minimum: 1
                                            type: integer
                                        type: object
                                      knowledge:
                                        description: Adds or refreshes the passages of the run's documents that failures lacked.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run, to find those that fail. Default:
                                              64.'
                                            maximum: 2000
                                            minimum: 1
                                            type: integer
                                          key:
                                            description: The key that gets the passages. Unless given, one of the knowledge
                                              surface.
                                            maxLength: 253
                                            pattern: ^[-._a-zA-Z0-9]+$
                                            type: string
                                          passageLength:
                                            description: 'The most characters in a passage, besides its heading. Default:
                                              800.'
                                            maximum: 16000
                                            minimum: 100
                                            type: integer
                                          top:
                                            description: 'How many retrieved passages count toward recall and MRR. Default:
                                              5.'
                                            maximum: 20
                                            minimum: 1
                                            type: integer
                                        type: object
                                      options:
                                        description: Tries listed values of a key or of a JSON field.
                                        properties:
                                          combine:
                                            description: 'Try every combination. If false, try each value with the rest as
                                              they are. Default: true.'
                                            type: boolean
                                          vary:
                                            description: What to vary.
                                            items:
                                              properties:
                                                key:
                                                  description: The key to change.
                                                  maxLength: 253
                                                  pattern: ^[-._a-zA-Z0-9]+$
                                                  type: string
                                                pointer:
                                                  description: A JSON Pointer to a field of its JSON or YAML, such as /temperature.
                                                    Unless given, a value is the whole text.
                                                  maxLength: 253
                                                  type: string
                                                values:
                                                  description: The values to try.
                                                  items:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                  maxItems: 32
                                                  minItems: 1
                                                  type: array
                                              required:
                                              - key
                                              - values
                                              type: object
                                            maxItems: 8
                                            minItems: 1
                                            type: array
                                        required:
                                        - vary
                                        type: object
                                      policyEdit:
                                        description: Has a model turn one repeated failure into one rule.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run at each step. Default: 12.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          keys:
                                            description: The keys to change. Unless given, the prose of the prompt and skills
                                              surfaces, or the tools or code.
                                            items:
                                              maxLength: 253
                                              pattern: ^[-._a-zA-Z0-9]+$
                                              type: string
                                            maxItems: 32
                                            minItems: 1
                                            type: array
                                          maxTextLength:
                                            description: 'A key with more characters than this is left alone, since the model
                                              is shown all of it. Default: 16000.'
                                            maximum: 1048576
                                            minimum: 1
                                            type: integer
                                          steps:
                                            description: 'How many times to try. Each gives at most one candidate. Default:
                                              4.'
                                            maximum: 100
                                            minimum: 1
                                            type: integer
                                        type: object
                                      profileEdit:
                                        description: Mends permissions, hooks and subagents by rule, from findings.
                                        properties:
                                          batch:
                                            description: 'How many training tasks decide whether a wildcard, or a change that
                                              did not help alone, is needed. Default: 24.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          remedies:
                                            description: 'The most changes to try, each as a candidate of its own. Those for
                                              the weightiest findings come first. Default: 6.'
                                            maximum: 32
                                            minimum: 1
                                            type: integer
                                        type: object
                                      skillEdit:
                                        description: Has a model make a few edits a step, from failures and successes.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run at each step. Default: 12.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          edits:
                                            description: 'The most lines, descriptions or passages of code that one step may
                                              change. Default: 3.'
                                            maximum: 16
                                            minimum: 1
                                            type: integer
                                          keys:
                                            description: The keys to change. Unless given, the prose of the prompt and skills
                                              surfaces, or the tools or code.
                                            items:
                                              maxLength: 253
                                              pattern: ^[-._a-zA-Z0-9]+$
                                              type: string
                                            maxItems: 32
                                            minItems: 1
                                            type: array
                                          maxTextLength:
                                            description: 'A key with more characters than this is left alone, since the model
                                              is shown all of it. Default: 16000.'
                                            maximum: 1048576
                                            minimum: 1
                                            type: integer
                                          steps:
                                            description: 'How many times to try. Each gives at most one candidate. Default:
                                              4.'
                                            maximum: 100
                                            minimum: 1
                                            type: integer
                                        type: object
                                      skillMining:
                                        description: Drafts a skill from tool calls that successful attempts repeat.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run, to read their tool calls. Default:
                                              48.'
                                            maximum: 1000
                                            minimum: 2
                                            type: integer
                                          minTasks:
                                            description: 'In how many successful tasks the same calls must occur. Default:
                                              3.'
                                            maximum: 1000
                                            minimum: 2
                                            type: integer
                                          skills:
                                            description: 'The most skills to draft, each as a candidate of its own. Default:
                                              3.'
                                            maximum: 16
                                            minimum: 1
                                            type: integer
                                        type: object
                                      toolEdit:
                                        description: Has a model rewrite the descriptions of tools that were called wrongly.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run at each step. Default: 12.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          edits:
                                            description: 'The most lines, descriptions or passages of code that one step may
                                              change. Default: 3.'
                                            maximum: 16
                                            minimum: 1
                                            type: integer
                                          keys:
                                            description: The keys to change. Unless given, the prose of the prompt and skills
                                              surfaces, or the tools or code.
                                            items:
                                              maxLength: 253
                                              pattern: ^[-._a-zA-Z0-9]+$
                                              type: string
                                            maxItems: 32
                                            minItems: 1
                                            type: array
                                          maxTextLength:
                                            description: 'A key with more characters than this is left alone, since the model
                                              is shown all of it. Default: 16000.'
                                            maximum: 1048576
                                            minimum: 1
                                            type: integer
                                          steps:
                                            description: 'How many times to try. Each gives at most one candidate. Default:
                                              4.'
                                            maximum: 100
                                            minimum: 1
                                            type: integer
                                        type: object
                                      traceAnalyst:
                                        description: Has a model read failing receipts, and make edits that cite them.
                                        properties:
                                          batch:
                                            description: 'How many training tasks to run at each step. Default: 12.'
                                            maximum: 200
                                            minimum: 1
                                            type: integer
                                          edits:
                                            description: 'The most lines, descriptions or passages of code that one step may
                                              change. Default: 3.'
                                            maximum: 16
                                            minimum: 1
                                            type: integer
                                          keys:
                                            description: The keys to change. Unless given, the prose of the prompt and skills
                                              surfaces, or the tools or code.
                                            items:
                                              maxLength: 253
                                              pattern: ^[-._a-zA-Z0-9]+$
                                              type: string
                                            maxItems: 32
                                            minItems: 1
                                            type: array
                                          maxTextLength:
                                            description: 'A key with more characters than this is left alone, since the model
                                              is shown all of it. Default: 16000.'
                                            maximum: 1048576
                                            minimum: 1
                                            type: integer
                                          steps:
                                            description: 'How many times to try. Each gives at most one candidate. Default:
                                              4.'
                                            maximum: 100
                                            minimum: 1
                                            type: integer
                                        type: object
                                      type:
                                        description: 'A generator''s name: one of the fields beside this, in lower case with
                                          hyphens, or a plug-in''s.'
                                        maxLength: 40
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                        type: string
                                    required:
                                    - type
                                    type: object
                                    x-kubernetes-validations:
                                    - message: 'authored goes only with type: authored'
                                      rule: '!has(self.authored) || self.type == ''authored'''
                                    - message: 'examples goes only with type: examples'
                                      rule: '!has(self.examples) || self.type == ''examples'''
                                    - message: 'gepa goes only with type: gepa'
                                      rule: '!has(self.gepa) || self.type == ''gepa'''
                                    - message: 'skillEdit goes only with type: skill-edit'
                                      rule: '!has(self.skillEdit) || self.type == ''skill-edit'''
                                    - message: 'attribute goes only with type: attribute'
                                      rule: '!has(self.attribute) || self.type == ''attribute'''
                                    - message: 'policyEdit goes only with type: policy-edit'
                                      rule: '!has(self.policyEdit) || self.type == ''policy-edit'''
                                    - message: 'traceAnalyst goes only with type: trace-analyst'
                                      rule: '!has(self.traceAnalyst) || self.type == ''trace-analyst'''
                                    - message: 'options goes only with type: options'
                                      rule: '!has(self.options) || self.type == ''options'''
                                    - message: 'ablate goes only with type: ablate'
                                      rule: '!has(self.ablate) || self.type == ''ablate'''
                                    - message: 'curate goes only with type: curate'
                                      rule: '!has(self.curate) || self.type == ''curate'''
                                    - message: 'knowledge goes only with type: knowledge'
                                      rule: '!has(self.knowledge) || self.type == ''knowledge'''
                                    - message: 'profileEdit goes only with type: profile-edit'
                                      rule: '!has(self.profileEdit) || self.type == ''profile-edit'''
                                    - message: 'skillMining goes only with type: skill-mining'
                                      rule: '!has(self.skillMining) || self.type == ''skill-mining'''
                                    - message: 'toolEdit goes only with type: tool-edit'
                                      rule: '!has(self.toolEdit) || self.type == ''tool-edit'''
                                    - message: 'codeEdit goes only with type: code-edit'
                                      rule: '!has(self.codeEdit) || self.type == ''code-edit'''
                                    - message: 'type: authored needs authored'
                                      rule: self.type != 'authored' || has(self.authored)
                                    - message: 'type: options needs options'
                                      rule: self.type != 'options' || has(self.options)
                                    - message: a step cannot be composed or a container
                                      rule: self.type != 'composed' && self.type != 'container'
                                  maxItems: 8
                                  minItems: 1
                                  type: array
                              required:
                              - steps
                              type: object
                            config:
                              description: Options for a plug-in or a container.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            container:
                              description: An image that speaks the generator API.
                              properties:
                                candidates:
                                  description: 'How many candidates it may submit. Default: 8.'
                                  maximum: 500
                                  minimum: 1
                                  type: integer
                                command:
                                  description: The program and its arguments. No shell reads them. In an agent's command,
                                    $(NAME) stands for a variable that Hone sets, such as $(OPENAI_BASE_URL).
                                  items:
                                    maxLength: 65536
                                    pattern: ^[^\x00]*$
                                    type: string
                                  maxItems: 128
                                  type: array
                                env:
                                  description: Environment variables.
                                  items:
                                    properties:
                                      name:
                                        description: The variable's name.
                                        maxLength: 253
                                        pattern: ^[A-Za-z_][-.A-Za-z0-9_]*$
                                        type: string
                                      value:
                                        description: Its value, passed as typed.
                                        maxLength: 65536
                                        pattern: ^[^\x00]*$
                                        type: string
                                      valueFrom:
                                        description: Where to read its value.
                                        properties:
                                          configMapKeyRef:
                                            description: A key of a ConfigMap labelled hone.dev/sandbox or, for the agent,
                                              of the target.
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
                                              optional:
                                                description: 'Whether it may be absent. Default: false.'
                                                type: boolean
                                            required:
                                            - name
                                            - key
                                            type: object
                                          fieldRef:
                                            description: A field of the sandbox's own pod. With --local the variable is not
                                              set.
                                            properties:
                                              fieldPath:
                                                description: The field.
                                                enum:
                                                - metadata.name
                                                - metadata.namespace
                                                - metadata.uid
                                                - spec.nodeName
                                                - spec.serviceAccountName
                                                - status.hostIP
                                                - status.hostIPs
                                                - status.podIP
                                                - status.podIPs
                                                type: string
                                            required:
                                            - fieldPath
                                            type: object
                                          resourceFieldRef:
                                            description: A resource of the program's own container. With --local the variable
                                              is not set.
                                            properties:
                                              divisor:
                                                description: 'The unit, such as 1Mi. Default: 1.'
                                                x-kubernetes-int-or-string: true
                                              resource:
                                                description: The resource, such as limits.memory.
                                                maxLength: 64
                                                pattern: ^(limits|requests)\.(cpu|memory)$
                                                type: string
                                            required:
                                            - resource
                                            type: object
                                          secretKeyRef:
                                            description: A key of a Secret labelled hone.dev/sandbox. The program sees the
                                              value; receipts and status do not.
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
                                        type: object
                                        x-kubernetes-validations:
                                        - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef
                                          rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef), has(self.resourceFieldRef)].exists_one(x,
                                            x)'
                                    required:
                                    - name
                                    type: object
                                    x-kubernetes-validations:
                                    - message: set exactly one of value, valueFrom
                                      rule: '[has(self.value), has(self.valueFrom)].exists_one(x, x)'
                                  maxItems: 256
                                  type: array
                                image:
                                  description: The image. Required on a cluster, and ignored with --local.
                                  maxLength: 1024
                                  type: string
                                imagePullPolicy:
                                  description: When to pull the image, as in a pod.
                                  enum:
                                  - Always
                                  - IfNotPresent
                                  - Never
                                  type: string
                                resources:
                                  description: CPU and memory.
                                  properties:
                                    limits:
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                      description: 'Resource limits, as in a pod. Unless given: 2 CPUs and 1Gi of memory,
                                        or the request if that is more.'
                                      maxProperties: 16
                                      type: object
                                    requests:
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                      description: 'Resource requests, as in a pod. Unless given: 100m CPU and 128Mi of memory,
                                        or the limit.'
                                      maxProperties: 16
                                      type: object
                                  type: object
                              type: object
                            curate:
                              description: Merges, drops and adds entries of memory.
                              properties:
                                key:
                                  description: The key to change. Unless given, those of the memory surface.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                              type: object
                            examples:
                              description: Adds, replaces or prunes examples, from training tasks.
                              properties:
                                key:
                                  description: The key to change. Unless given, the first that matches examples*.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                picks:
                                  description: 'How to choose them: evenly by label, from the baseline''s failures, or at
                                    random. Default: ["balanced", "failed", "random"].'
                                  items:
                                    enum:
                                    - balanced
                                    - failed
                                    - random
                                    type: string
                                  maxItems: 3
                                  minItems: 1
                                  type: array
                                sizes:
                                  description: 'How many examples to try adding. With few training tasks they shrink in proportion.
                                    Unless given: 32, 128 and 512, or for an agent that calls a model 4, 16 and 64.'
                                  items:
                                    maximum: 20000
                                    minimum: 1
                                    type: integer
                                  maxItems: 8
                                  minItems: 1
                                  type: array
                              type: object
                            gepa:
                              description: Has a model rewrite whole texts, starting from a Pareto front of candidates.
                              properties:
                                batch:
                                  description: 'How many training tasks a rewrite is made from, and must do better on before
                                    it is submitted. Default: 4.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                keys:
                                  description: The keys to change. Unless given, the prose of the prompt and skills surfaces,
                                    or the tools or code.
                                  items:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                maxTextLength:
                                  description: 'A key with more characters than this is left alone, since the model is shown
                                    all of it. Default: 16000.'
                                  maximum: 1048576
                                  minimum: 1
                                  type: integer
                                steps:
                                  description: 'How many times to try. Each gives at most one candidate. Default: 6.'
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                              type: object
                            knowledge:
                              description: Adds or refreshes the passages of the run's documents that failures lacked.
                              properties:
                                batch:
                                  description: 'How many training tasks to run, to find those that fail. Default: 64.'
                                  maximum: 2000
                                  minimum: 1
                                  type: integer
                                key:
                                  description: The key that gets the passages. Unless given, one of the knowledge surface.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                passageLength:
                                  description: 'The most characters in a passage, besides its heading. Default: 800.'
                                  maximum: 16000
                                  minimum: 100
                                  type: integer
                                top:
                                  description: 'How many retrieved passages count toward recall and MRR. Default: 5.'
                                  maximum: 20
                                  minimum: 1
                                  type: integer
                              type: object
                            name:
                              description: Its name in status and on its candidates. Unless given, its type.
                              maxLength: 40
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            options:
                              description: Tries listed values of a key or of a JSON field.
                              properties:
                                combine:
                                  description: 'Try every combination. If false, try each value with the rest as they are.
                                    Default: true.'
                                  type: boolean
                                vary:
                                  description: What to vary.
                                  items:
                                    properties:
                                      key:
                                        description: The key to change.
                                        maxLength: 253
                                        pattern: ^[-._a-zA-Z0-9]+$
                                        type: string
                                      pointer:
                                        description: A JSON Pointer to a field of its JSON or YAML, such as /temperature.
                                          Unless given, a value is the whole text.
                                        maxLength: 253
                                        type: string
                                      values:
                                        description: The values to try.
                                        items:
                                          x-kubernetes-preserve-unknown-fields: true
                                        maxItems: 32
                                        minItems: 1
                                        type: array
                                    required:
                                    - key
                                    - values
                                    type: object
                                  maxItems: 8
                                  minItems: 1
                                  type: array
                              required:
                              - vary
                              type: object
                            policyEdit:
                              description: Has a model turn one repeated failure into one rule.
                              properties:
                                batch:
                                  description: 'How many training tasks to run at each step. Default: 12.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                keys:
                                  description: The keys to change. Unless given, the prose of the prompt and skills surfaces,
                                    or the tools or code.
                                  items:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                maxTextLength:
                                  description: 'A key with more characters than this is left alone, since the model is shown
                                    all of it. Default: 16000.'
                                  maximum: 1048576
                                  minimum: 1
                                  type: integer
                                steps:
                                  description: 'How many times to try. Each gives at most one candidate. Default: 4.'
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                              type: object
                            profileEdit:
                              description: Mends permissions, hooks and subagents by rule, from findings.
                              properties:
                                batch:
                                  description: 'How many training tasks decide whether a wildcard, or a change that did not
                                    help alone, is needed. Default: 24.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                remedies:
                                  description: 'The most changes to try, each as a candidate of its own. Those for the weightiest
                                    findings come first. Default: 6.'
                                  maximum: 32
                                  minimum: 1
                                  type: integer
                              type: object
                            skillEdit:
                              description: Has a model make a few edits a step, from failures and successes.
                              properties:
                                batch:
                                  description: 'How many training tasks to run at each step. Default: 12.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                edits:
                                  description: 'The most lines, descriptions or passages of code that one step may change.
                                    Default: 3.'
                                  maximum: 16
                                  minimum: 1
                                  type: integer
                                keys:
                                  description: The keys to change. Unless given, the prose of the prompt and skills surfaces,
                                    or the tools or code.
                                  items:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                maxTextLength:
                                  description: 'A key with more characters than this is left alone, since the model is shown
                                    all of it. Default: 16000.'
                                  maximum: 1048576
                                  minimum: 1
                                  type: integer
                                steps:
                                  description: 'How many times to try. Each gives at most one candidate. Default: 4.'
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                              type: object
                            skillMining:
                              description: Drafts a skill from tool calls that successful attempts repeat.
                              properties:
                                batch:
                                  description: 'How many training tasks to run, to read their tool calls. Default: 48.'
                                  maximum: 1000
                                  minimum: 2
                                  type: integer
                                minTasks:
                                  description: 'In how many successful tasks the same calls must occur. Default: 3.'
                                  maximum: 1000
                                  minimum: 2
                                  type: integer
                                skills:
                                  description: 'The most skills to draft, each as a candidate of its own. Default: 3.'
                                  maximum: 16
                                  minimum: 1
                                  type: integer
                              type: object
                            toolEdit:
                              description: Has a model rewrite the descriptions of tools that were called wrongly.
                              properties:
                                batch:
                                  description: 'How many training tasks to run at each step. Default: 12.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                edits:
                                  description: 'The most lines, descriptions or passages of code that one step may change.
                                    Default: 3.'
                                  maximum: 16
                                  minimum: 1
                                  type: integer
                                keys:
                                  description: The keys to change. Unless given, the prose of the prompt and skills surfaces,
                                    or the tools or code.
                                  items:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                maxTextLength:
                                  description: 'A key with more characters than this is left alone, since the model is shown
                                    all of it. Default: 16000.'
                                  maximum: 1048576
                                  minimum: 1
                                  type: integer
                                steps:
                                  description: 'How many times to try. Each gives at most one candidate. Default: 4.'
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                              type: object
                            traceAnalyst:
                              description: Has a model read failing receipts, and make edits that cite them.
                              properties:
                                batch:
                                  description: 'How many training tasks to run at each step. Default: 12.'
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                edits:
                                  description: 'The most lines, descriptions or passages of code that one step may change.
                                    Default: 3.'
                                  maximum: 16
                                  minimum: 1
                                  type: integer
                                keys:
                                  description: The keys to change. Unless given, the prose of the prompt and skills surfaces,
                                    or the tools or code.
                                  items:
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                maxTextLength:
                                  description: 'A key with more characters than this is left alone, since the model is shown
                                    all of it. Default: 16000.'
                                  maximum: 1048576
                                  minimum: 1
                                  type: integer
                                steps:
                                  description: 'How many times to try. Each gives at most one candidate. Default: 4.'
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                              type: object
                            type:
                              description: 'A generator''s name: one of the fields beside this, in lower case with hyphens,
                                or a plug-in''s.'
                              maxLength: 40
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: 'authored goes only with type: authored'
                            rule: '!has(self.authored) || self.type == ''authored'''
                          - message: 'examples goes only with type: examples'
                            rule: '!has(self.examples) || self.type == ''examples'''
                          - message: 'gepa goes only with type: gepa'
                            rule: '!has(self.gepa) || self.type == ''gepa'''
                          - message: 'skillEdit goes only with type: skill-edit'
                            rule: '!has(self.skillEdit) || self.type == ''skill-edit'''
                          - message: 'attribute goes only with type: attribute'
                            rule: '!has(self.attribute) || self.type == ''attribute'''
                          - message: 'policyEdit goes only with type: policy-edit'
                            rule: '!has(self.policyEdit) || self.type == ''policy-edit'''
                          - message: 'traceAnalyst goes only with type: trace-analyst'
                            rule: '!has(self.traceAnalyst) || self.type == ''trace-analyst'''
                          - message: 'options goes only with type: options'
                            rule: '!has(self.options) || self.type == ''options'''
                          - message: 'ablate goes only with type: ablate'
                            rule: '!has(self.ablate) || self.type == ''ablate'''
                          - message: 'curate goes only with type: curate'
                            rule: '!has(self.curate) || self.type == ''curate'''
                          - message: 'knowledge goes only with type: knowledge'
                            rule: '!has(self.knowledge) || self.type == ''knowledge'''
                          - message: 'profileEdit goes only with type: profile-edit'
                            rule: '!has(self.profileEdit) || self.type == ''profile-edit'''
                          - message: 'skillMining goes only with type: skill-mining'
                            rule: '!has(self.skillMining) || self.type == ''skill-mining'''
                          - message: 'toolEdit goes only with type: tool-edit'
                            rule: '!has(self.toolEdit) || self.type == ''tool-edit'''
                          - message: 'codeEdit goes only with type: code-edit'
                            rule: '!has(self.codeEdit) || self.type == ''code-edit'''
                          - message: 'composed goes only with type: composed'
                            rule: '!has(self.composed) || self.type == ''composed'''
                          - message: 'container goes only with type: container'
                            rule: '!has(self.container) || self.type == ''container'''
                          - message: 'type: authored needs authored'
                            rule: self.type != 'authored' || has(self.authored)
                          - message: 'type: options needs options'
                            rule: self.type != 'options' || has(self.options)
                          - message: 'type: composed needs composed'
                            rule: self.type != 'composed' || has(self.composed)
                          - message: 'type: container needs container'
                            rule: self.type != 'container' || has(self.container)
                        maxItems: 64
                        type: array
                      live:
                        description: How to measure the change in production once it is written.
                        properties:
                          guards:
                            description: Further rates and means from Prometheus. Each can stop or revert a change, and none
                              can show a gain.
                            items:
                              properties:
                                margin:
                                  description: The rise that is tolerated. For a rate, 0.01 is one point. For a mean, 0.2
                                    is 20%.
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
                              - message: a margin is below 1 for a rate, where 0.01 is one point, and below 5 for a mean,
                                  where 0.2 is 20%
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
                            description: 'The fewest samples needed, both before and after the change. With fewer, there is
                              no verdict. Default: 100.'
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
                                description: The counters of requests that went well, such as tickets_total{correct="true"}.
                                  Hone sums their increase.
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
                                    description: How long the run may be active. Time queued, suspended or waiting for quota
                                      is not counted.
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
                                    description: What those calls may cost, in US dollars, such as "2.50". Every model needs
                                      a price.
                                    maxLength: 32
                                    pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: set at least one of executions, tokens, usd, duration
                                  rule: has(self.executions) || has(self.tokens) || has(self.usd) || has(self.duration)
                              tasks:
                                description: Fresh tasks, read when the replay starts. Those that the run had are left out.
                                properties:
                                  columns:
                                    description: Which column holds what.
                                    properties:
                                      expected:
                                        description: 'What the scorer compares its answer with. Unless given: expected, or
                                          else expected_output or expectedOutput.'
                                        maxLength: 253
                                        type: string
                                      group:
                                        description: The task's group. Tasks of one group stay in one split and count as one
                                          unit.
                                        maxLength: 253
                                        type: string
                                      id:
                                        description: The task's name in receipts. Without it, a hash of the input.
                                        maxLength: 253
                                        type: string
                                      input:
                                        description: 'What the agent is given: one column, or a JSON object made of several.
                                          For that, give a list of columns, or a mapping from each member''s name to its column.'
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
                                        description: 'In place of an input: a list of what the user says in a conversation,
                                          one message for each turn.'
                                        maxLength: 253
                                        type: string
                                      user:
                                        description: Instructions for a simulated user, who goes on from the task's input
                                          or turns, if it has any. Unless it is named here, the column is read only if a model
                                          has the role user.
                                        maxLength: 253
                                        type: string
                                      workspace:
                                        description: Files, as a mapping of relative path to text, that are copied into the
                                          command's folder for each attempt. Or the name of a folder in tasks.trees.
                                        maxLength: 253
                                        type: string
                                    type: object
                                  maxTurns:
                                    description: 'The turn after which a simulated user says no more. The conversation is
                                      then scored as it stands. Default: 20.'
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
                                    description: The files of tasks, in CSV, TSV, JSON Lines, JSON, YAML, xlsx or Parquet,
                                      and corrected feedback.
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
                                          description: Make a task of each input that the target's public feedback corrects.
                                            tasks.columns does not apply to these.
                                          type: boolean
                                        file:
                                          description: A path from the manifest's folder. `hone apply` uploads it and sends
                                            `artifact` instead.
                                          maxLength: 1024
                                          type: string
                                        format:
                                          description: The file's format. Unless given, its extension or else its content
                                            decides. It may be packed with gzip.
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
                                          description: Files at an HTTPS or S3-compatible address. They are read once, when
                                            the run is sealed.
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
                                              description: A Secret labelled hone.dev/endpoint, with an https:// or s3://
                                                address in sourceUrl, and any credentials.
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
                                          description: Declares that the feedback gives the right answer for a fair sample
                                            of requests, and not only where the agent was wrong. Only then can its tasks prove
                                            a gain.
                                          type: boolean
                                        sheet:
                                          description: 'The sheet of a workbook. Unless given: the one that has the input''s
                                            column.'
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
                                      - message: file is read by `hone apply`; with kubectl, run `hone upload FILE` and set
                                          artifact
                                        rule: '!has(self.file)'
                                      - message: feedback can only be true, and has no format or sheet
                                        rule: '!has(self.feedback) || (self.feedback && !has(self.format) && !has(self.sheet))'
                                      - message: feedback cannot all be held back, since a search may have seen some of it;
                                          remove split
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
                                    - message: file is read by `hone apply`; with kubectl, run `hone upload FILE` and set
                                        artifact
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
                            description: Where the scores come from. With rollout there are none, and only a failed rollout
                              is a regression.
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
                      measurement:
                        description: How it is measured.
                        properties:
                          earlyStop:
                            description: 'Drop clearly worse candidates during validation, and stop the holdout once its verdict
                              is clear. Default: true.'
                            type: boolean
                          parallelism:
                            description: 'Pods in each arm. Default: 1.'
                            maximum: 64
                            minimum: 1
                            type: integer
                          processes:
                            description: 'About how often each arm starts its server and sidecars anew over the held-back
                              tasks. Default: 48.'
                            maximum: 256
                            minimum: 8
                            type: integer
                          repeats:
                            description: 'Executions of each validation and held-back task. They are averaged, never counted
                              as tasks. Unless it is given, a comparison chooses it from how much the baseline disagrees with
                              itself. Default: 1.'
                            maximum: 20
                            minimum: 1
                            type: integer
                          seed:
                            description: 'Seeds the order of tasks, generators and $HONE_SEED. Splits do not depend on it.
                              Default: 0.'
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                        type: object
                      models:
                        description: The only models that can be called. Every call to them is metered.
                        items:
                          properties:
                            allowance:
                              description: Lets a call use a provider's own tools, stored responses, files and the like under
                                a tokens or usd budget.
                              properties:
                                tokens:
                                  description: Tokens, which are reserved at the model's dearest rate until the provider reports
                                    the true count.
                                  maximum: 1000000000
                                  minimum: 1
                                  type: integer
                                usd:
                                  description: Fees that the model's price leaves out, in US dollars. A call that may have
                                    had any is charged all of this.
                                  maxLength: 32
                                  pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                  type: string
                              type: object
                            api:
                              description: 'What Hone''s own calls speak to it. Unless given: anthropic if baseUrl says so,
                                else openai.'
                              enum:
                              - openai
                              - anthropic
                              type: string
                            concurrency:
                              description: 'The most calls at once. Hone goes lower while the provider is overloaded. Default:
                                32.'
                              maximum: 1024
                              minimum: 1
                              type: integer
                            forward:
                              description: More headers and query parameters of the agent's that may reach the provider, beside
                                those of the official clients. Name none with which a proxy lets a caller choose where the
                                key goes.
                              items:
                                maxLength: 64
                                pattern: ^[-_.A-Za-z0-9]+$
                                type: string
                              maxItems: 32
                              type: array
                            maxOutputTokens:
                              description: 'The output limit to start from where Hone needs one: to keep a tokens or usd budget,
                                and for Hone''s own calls. A reply that it cuts is asked for again with more. Unless given:
                                2,048 to 16,384, by the budget.'
                              maximum: 1000000
                              minimum: 1
                              type: integer
                            model:
                              description: 'The provider''s name for it. Unless given: the Secret''s key `model`, or else
                                `name`.'
                              maxLength: 253
                              type: string
                            name:
                              description: What the run calls it. A request may name either this or `model`.
                              maxLength: 253
                              minLength: 1
                              type: string
                            price:
                              description: What its tokens cost. Unless given, it is looked up in genai-prices. With none,
                                cost is unavailable.
                              properties:
                                cacheRead:
                                  description: For input read from the provider's cache. Unless given, as input.
                                  maxLength: 32
                                  pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                  type: string
                                cacheWrite:
                                  description: For input written to the provider's cache. Unless given, as input.
                                  maxLength: 32
                                  pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                  type: string
                                input:
                                  description: For input that is not cached.
                                  maxLength: 32
                                  pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                  type: string
                                output:
                                  description: For output, reasoning included.
                                  maxLength: 32
                                  pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                  type: string
                                tiers:
                                  description: Other rates for long inputs.
                                  items:
                                    properties:
                                      above:
                                        description: These rates hold for the whole of a call that has more input tokens than
                                          this.
                                        minimum: 0
                                        type: integer
                                      cacheRead:
                                        description: For input read from the provider's cache. Unless given, as input.
                                        maxLength: 32
                                        pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                        type: string
                                      cacheWrite:
                                        description: For input written to the provider's cache. Unless given, as input.
                                        maxLength: 32
                                        pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                        type: string
                                      input:
                                        description: For input that is not cached.
                                        maxLength: 32
                                        pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                        type: string
                                      output:
                                        description: For output, reasoning included.
                                        maxLength: 32
                                        pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                                        type: string
                                    required:
                                    - input
                                    - output
                                    - above
                                    type: object
                                  maxItems: 8
                                  type: array
                              required:
                              - input
                              - output
                              type: object
                            roles:
                              description: 'Who may call it: the agent, generators, a judge, or the simulated user. Default:
                                ["agent", "generator"].'
                              items:
                                enum:
                                - agent
                                - generator
                                - judge
                                - user
                                type: string
                              maxItems: 4
                              minItems: 1
                              type: array
                            secretRef:
                              description: A Secret labelled hone.dev/endpoint, with baseUrl and, if the provider needs one,
                                apiKey.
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
                          - name
                          - secretRef
                          type: object
                        maxItems: 16
                        type: array
                      objective:
                        description: 'What better means. Unless given: higher quality.'
                        properties:
                          metric:
                            description: 'What to improve. Any but quality is lowered, while quality is held within the margin.
                              Default: quality.'
                            enum:
                            - quality
                            - tokens
                            - cost
                            - latency
                            type: string
                          qualityMargin:
                            description: 'The loss of quality that the whole interval must stay within; 0.02 is two points.
                              Default: 0.02.'
                            maximum: 0.5
                            minimum: 0.001
                            type: number
                        type: object
                      readOnly:
                        description: 'Only observe the evidence: no Job, model call or write to a target. Default: false.'
                        type: boolean
                      replays:
                        description: 'Set by Hone for live.replay: the Activation whose change this run measures again. It
                          proposes nothing.'
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      resumes:
                        description: 'Raise it to go on with a run that gave up on a fault, from the work that it has recorded.
                          Default: 0.'
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      scorer:
                        description: 'How an answer is scored. Unless given: exact.'
                        properties:
                          config:
                            description: A plug-in's options.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          container:
                            description: 'A command in a pod of its own: it reads {input, expected, output} on stdin and prints
                              a score from 0 to 1.'
                            properties:
                              command:
                                description: The program and its arguments. No shell reads them. In an agent's command, $(NAME)
                                  stands for a variable that Hone sets, such as $(OPENAI_BASE_URL).
                                items:
                                  maxLength: 65536
                                  pattern: ^[^\x00]*$
                                  type: string
                                maxItems: 128
                                type: array
                              env:
                                description: Environment variables.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      maxLength: 253
                                      pattern: ^[A-Za-z_][-.A-Za-z0-9_]*$
                                      type: string
                                    value:
                                      description: Its value, passed as typed.
                                      maxLength: 65536
                                      pattern: ^[^\x00]*$
                                      type: string
                                    valueFrom:
                                      description: Where to read its value.
                                      properties:
                                        configMapKeyRef:
                                          description: A key of a ConfigMap labelled hone.dev/sandbox or, for the agent, of
                                            the target.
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
                                            optional:
                                              description: 'Whether it may be absent. Default: false.'
                                              type: boolean
                                          required:
                                          - name
                                          - key
                                          type: object
                                        fieldRef:
                                          description: A field of the sandbox's own pod. With --local the variable is not
                                            set.
                                          properties:
                                            fieldPath:
                                              description: The field.
                                              enum:
                                              - metadata.name
                                              - metadata.namespace
                                              - metadata.uid
                                              - spec.nodeName
                                              - spec.serviceAccountName
                                              - status.hostIP
                                              - status.hostIPs
                                              - status.podIP
                                              - status.podIPs
                                              type: string
                                          required:
                                          - fieldPath
                                          type: object
                                        resourceFieldRef:
                                          description: A resource of the program's own container. With --local the variable
                                            is not set.
                                          properties:
                                            divisor:
                                              description: 'The unit, such as 1Mi. Default: 1.'
                                              x-kubernetes-int-or-string: true
                                            resource:
                                              description: The resource, such as limits.memory.
                                              maxLength: 64
                                              pattern: ^(limits|requests)\.(cpu|memory)$
                                              type: string
                                          required:
                                          - resource
                                          type: object
                                        secretKeyRef:
                                          description: A key of a Secret labelled hone.dev/sandbox. The program sees the value;
                                            receipts and status do not.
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
                                      type: object
                                      x-kubernetes-validations:
                                      - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef, resourceFieldRef
                                        rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef), has(self.resourceFieldRef)].exists_one(x,
                                          x)'
                                  required:
                                  - name
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set exactly one of value, valueFrom
                                    rule: '[has(self.value), has(self.valueFrom)].exists_one(x, x)'
                                maxItems: 256
                                type: array
                              hiddenTests:
                                description: Run it in a copy of what the agent left, with the task's tests laid over. With
                                  compare, it passes if it prints the expected value, which it is not given. With token, it
                                  prints the token from its stdin and then the score.
                                enum:
                                - compare
                                - token
                                type: string
                              image:
                                description: The image. Required on a cluster, and ignored with --local.
                                maxLength: 1024
                                type: string
                              imagePullPolicy:
                                description: When to pull the image, as in a pod.
                                enum:
                                - Always
                                - IfNotPresent
                                - Never
                                type: string
                              passFail:
                                description: 'Declares that it prints only 0 or 1, so that the exact test for pass and fail
                                  applies. Default: false.'
                                type: boolean
                              resources:
                                description: CPU and memory.
                                properties:
                                  limits:
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                    description: 'Resource limits, as in a pod. Unless given: 2 CPUs and 1Gi of memory, or
                                      the request if that is more.'
                                    maxProperties: 16
                                    type: object
                                  requests:
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                    description: 'Resource requests, as in a pod. Unless given: 100m CPU and 128Mi of memory,
                                      or the limit.'
                                    maxProperties: 16
                                    type: object
                                type: object
                              timeout:
                                description: 'How long one task may take, or one turn of a conversation. Default: 60s.'
                                maxLength: 32
                                pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                                type: string
                              transcript:
                                description: 'Add the whole transcript to what it reads on stdin. Unless given: only for a
                                  conversation.'
                                type: boolean
                            type: object
                            x-kubernetes-validations:
                            - message: timeout must be above zero
                              rule: '!has(self.timeout) || duration(self.timeout) > duration(''0s'')'
                          contains:
                            description: The answer contains the expected value, or each of a list of them.
                            properties:
                              ignoreCase:
                                description: 'Ignore letter case when comparing. Default: false.'
                                type: boolean
                              match:
                                description: 'How many members of an expected list the answer must contain. Unless given:
                                  all, or any with negate.'
                                enum:
                                - all
                                - any
                                type: string
                            type: object
                          exact:
                            description: The answer equals the expected value, or any of a list of them.
                            properties:
                              ignoreCase:
                                description: 'Ignore letter case when comparing. Default: false.'
                                type: boolean
                            type: object
                          json:
                            description: The answer holds one JSON value, which is equal to the expected value.
                            properties:
                              pointer:
                                description: A JSON Pointer to the part of the output that is compared.
                                maxLength: 1024
                                pattern: ^(/([^~]|~[01])*)?$
                                type: string
                              subset:
                                description: 'Allow members that the expected value lacks. Default: false.'
                                type: boolean
                            type: object
                          judge:
                            description: A model with the role judge scores by a rubric.
                            properties:
                              assertions:
                                description: Each task's expected value is assertions, as for that scorer. The model is asked
                                  about those of the type llm-rubric, and only if all others hold.
                                type: boolean
                              examples:
                                description: Answers that you scored. The judge scores them too, without your scores, and
                                  its agreement is reported.
                                items:
                                  properties:
                                    expected:
                                      description: Its reference, if it has one.
                                      x-kubernetes-preserve-unknown-fields: true
                                    input:
                                      description: The task.
                                      x-kubernetes-preserve-unknown-fields: true
                                    output:
                                      description: An answer to it.
                                      maxLength: 16384
                                      type: string
                                    score:
                                      description: What you would give that answer.
                                      maximum: 1
                                      minimum: 0
                                      type: number
                                  required:
                                  - input
                                  - output
                                  - score
                                  type: object
                                maxItems: 200
                                type: array
                              passFail:
                                description: 'Ask the judge for 0 or 1, which models give more reliably than degrees. Default:
                                  true.'
                                type: boolean
                              rubric:
                                description: 'What a good answer is. Unless given: correct, complete, and in agreement with
                                  any expected value.'
                                maxLength: 16384
                                type: string
                              transcript:
                                description: 'Show the judge every turn and tool call, and not only the answer. Unless given:
                                  only for a conversation.'
                                type: boolean
                            type: object
                          numeric:
                            description: The number that the answer concludes with equals the expected one, or any of a list
                              of them.
                            properties:
                              relativeTolerance:
                                description: 'The difference allowed, as a fraction of the expected value. Default: 0.'
                                minimum: 0
                                type: number
                              tolerance:
                                description: 'The absolute difference allowed. Default: 0.'
                                minimum: 0
                                type: number
                            type: object
                          regex:
                            description: The answer matches a regular expression.
                            properties:
                              ignoreCase:
                                description: 'Ignore letter case when comparing. Default: false.'
                                type: boolean
                              pattern:
                                description: The regular expression to search for in the output. Its first group, if it has
                                  one, must equal the expected value. Unless given, each task's expected value is the pattern.
                                maxLength: 4096
                                type: string
                            type: object
                          replies:
                            description: 'What counts as the answer in a conversation: the last reply, all as one text, or
                              each, with the lowest score. Unless given: each with negate, all for contains and regex with
                              a simulated user, and otherwise last.'
                            enum:
                            - last
                            - all
                            - each
                            type: string
                          state:
                            description: A sidecar's end state equals the expected value.
                            properties:
                              pointer:
                                description: A JSON Pointer to the part of the state that is compared.
                                maxLength: 1024
                                pattern: ^(/([^~]|~[01])*)?$
                                type: string
                              sidecar:
                                description: The sidecar whose state is compared. Required if several have a statePath.
                                maxLength: 40
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              subset:
                                description: 'Allow members that the expected value lacks. Default: false.'
                                type: boolean
                            type: object
                          toolCalls:
                            description: The agent's model called the tools in the expected list of {name, arguments}, and
                              no others.
                            properties:
                              forbidden:
                                description: Tools that must never be called, whatever the result. A criterion with these
                                  needs no expected value.
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 64
                                minItems: 1
                                type: array
                              ignoreResults:
                                description: A regular expression, such as ^Error. A call whose result matches it is left
                                  out of the comparison.
                                maxLength: 1024
                                type: string
                              only:
                                description: 'The tools whose calls are compared, on both sides. Unless given: all.'
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 64
                                minItems: 1
                                type: array
                              ordered:
                                description: 'Whether the calls must come in the expected order. Default: true.'
                                type: boolean
                              subset:
                                description: 'Allow arguments, at any depth, that the expected call lacks. Default: false.'
                                type: boolean
                            type: object
                          type:
                            default: exact
                            description: exact, contains, regex, numeric, f1, json, assertions, tool-calls, state, container,
                              judge, or a plug-in.
                            maxLength: 40
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: 'exact goes only with type: exact'
                          rule: '!has(self.exact) || self.type == ''exact'''
                        - message: 'contains goes only with type: contains'
                          rule: '!has(self.contains) || self.type == ''contains'''
                        - message: 'regex goes only with type: regex'
                          rule: '!has(self.regex) || self.type == ''regex'''
                        - message: 'numeric goes only with type: numeric'
                          rule: '!has(self.numeric) || self.type == ''numeric'''
                        - message: 'json goes only with type: json'
                          rule: '!has(self.json) || self.type == ''json'''
                        - message: 'toolCalls goes only with type: tool-calls'
                          rule: '!has(self.toolCalls) || self.type == ''tool-calls'''
                        - message: 'state goes only with type: state'
                          rule: '!has(self.state) || self.type == ''state'''
                        - message: 'container goes only with type: container'
                          rule: '!has(self.container) || self.type == ''container'''
                        - message: 'judge goes only with type: judge'
                          rule: '!has(self.judge) || self.type == ''judge'''
                        - message: 'type: container needs container'
                          rule: self.type != 'container' || has(self.container)
                      suspend:
                        description: 'Stops the sandboxes and keeps recorded work. Default: false.'
                        type: boolean
                      target:
                        description: What may change. Required unless readOnly, as are agent, tasks and budget.
                        properties:
                          configMapRef:
                            description: The ConfigMap that holds the profile, labelled hone.dev/target.
                            properties:
                              name:
                                description: The object's name, in the same namespace.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                          restart:
                            description: Workloads to roll after each write, reverts included.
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
                          surfaces:
                            additionalProperties:
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 32
                              type: array
                            description: The globs of each surface's keys. It replaces the defaults, and a key in no surface
                              cannot change.
                            maxProperties: 10
                            type: object
                        required:
                        - configMapRef
                        type: object
                      tasks:
                        description: What it is measured on.
                        properties:
                          columns:
                            description: Which column holds what.
                            properties:
                              expected:
                                description: 'What the scorer compares its answer with. Unless given: expected, or else expected_output
                                  or expectedOutput.'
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
                                description: 'What the agent is given: one column, or a JSON object made of several. For that,
                                  give a list of columns, or a mapping from each member''s name to its column.'
                                x-kubernetes-preserve-unknown-fields: true
                              split:
                                description: 'The task''s split: train, validation or holdout.'
                                maxLength: 253
                                type: string
                              state:
                                description: What the sidecars are reset to before the task, as JSON. It is read only if a
                                  sidecar has a resetPath.
                                maxLength: 253
                                type: string
                              tags:
                                description: 'The task''s tags: a list, or words separated by spaces, commas or semicolons.'
                                maxLength: 253
                                type: string
                              tests:
                                description: Hidden test files, in the same form as workspace. Only a container scorer with
                                  hiddenTests gets them.
                                maxLength: 253
                                type: string
                              turns:
                                description: 'In place of an input: a list of what the user says in a conversation, one message
                                  for each turn.'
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
                            description: 'The turn after which a simulated user says no more. The conversation is then scored
                              as it stands. Default: 20.'
                            maximum: 200
                            minimum: 1
                            type: integer
                          only:
                            description: The ids of the only tasks to run. It is for an evaluation, since chosen tasks prove
                              nothing.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 1000
                            minItems: 1
                            type: array
                          sources:
                            description: The files of tasks, in CSV, TSV, JSON Lines, JSON, YAML, xlsx or Parquet, and corrected
                              feedback.
                            items:
                              properties:
                                artifact:
                                  description: The digest that `hone upload` printed.
                                  maxLength: 71
                                  pattern: ^sha256:[0-9a-f]{64}$
                                  type: string
                                configMapKeyRef:
                                  description: A key of a ConfigMap labelled hone.dev/source. Its value may be packed with
                                    gzip.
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
                                  description: Files at an HTTPS or S3-compatible address. They are read once, when the run
                                    is sealed.
                                  properties:
                                    path:
                                      description: One file, by its path from that address.
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    prefix:
                                      description: In S3, every file whose path from that address starts so. An empty one
                                        takes them all.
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
                                  description: Declares that the feedback gives the right answer for a fair sample of requests,
                                    and not only where the agent was wrong. Only then can its tasks prove a gain.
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
                                rule: '[has(self.inline), has(self.configMapKeyRef), has(self.artifact), has(self.file), has(self.remote),
                                  has(self.feedback)].exists_one(x, x)'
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
                            description: Folders of any kind of file, as large as a repository, which a task's workspace or
                              tests may name.
                            properties:
                              artifact:
                                description: The digest that `hone upload` printed for a zip that `hone init` wrote.
                                maxLength: 71
                                pattern: ^sha256:[0-9a-f]{64}$
                                type: string
                              file:
                                description: Such a zip, or a folder of folders, by its path from the manifest's folder. `hone
                                  apply` uploads it.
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
                      yardstick:
                        description: Whether the run heeds its target's yardstick. Unless given, as the chart says.
                        properties:
                          enabled:
                            description: Whether this run shows the target's yardstick, and Hone records one if live measurement
                              contradicts its holdout. Unless given, the chart's yardstick.enabled.
                            type: boolean
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: target is required, unless readOnly
                      rule: has(self.target) || (has(self.readOnly) && self.readOnly)
                    - message: agent is required, unless readOnly
                      rule: has(self.agent) || (has(self.readOnly) && self.readOnly)
                    - message: tasks is required, unless readOnly
                      rule: has(self.tasks) || (has(self.readOnly) && self.readOnly)
                    - message: budget is required, unless readOnly
                      rule: has(self.budget) || (has(self.readOnly) && self.readOnly)
                    - message: readOnly needs evidence
                      rule: has(self.evidence) || !(has(self.readOnly) && self.readOnly)
                    - message: follows seeds a search, and a readOnly run has none
                      rule: '!has(self.follows) || !(has(self.readOnly) && self.readOnly)'
                    - message: compare takes the place of a search. Leave out generators
                      rule: '!has(self.compare) || !has(self.generators) || size(self.generators) == 0'
                    - message: compare runs the agent, and a readOnly run does not
                      rule: '!has(self.compare) || !(has(self.readOnly) && self.readOnly)'
                    - message: evidence.feedback needs target, whose feedback it reads
                      rule: has(self.target) || !(has(self.evidence) && has(self.evidence.feedback) && self.evidence.feedback)
                    - message: live needs a type, or else target.restart, whose rollout it watches
                      rule: '!has(self.live) || self.live.type != ''rollout'' || (has(self.target) && has(self.target.restart)
                        && size(self.target.restart) > 0)'
                    - message: activation.canary needs live with the type prometheus or feedback, which names its measure
                      rule: '!has(self.activation) || !has(self.activation.canary) || (has(self.live) && self.live.type in
                        [''prometheus'', ''feedback''])'
                required:
                - spec
                type: object
                x-kubernetes-validations:
                - message: a suspended run would hold up its schedule. Set suspend on the schedule instead
                  rule: '!has(self.spec.suspend) || !self.spec.suspend'
                - message: replays is set by Hone alone. Remove it
                  rule: '!has(self.spec.replays)'
              timeZone:
                description: 'The time zone of the schedule, such as Europe/Paris. Default: UTC.'
                maxLength: 253
                type: string
            required:
            - template
            type: object
            x-kubernetes-validations:
            - message: schedule cannot name a time zone. Set timeZone
              rule: '!has(self.schedule) || !self.schedule.contains(''TZ='')'
            - message: schedule must be five fields, as in "0 3 * * 1", or one of @yearly, @annually, @monthly, @weekly, @daily,
                @midnight, @hourly
              rule: '!has(self.schedule) || self.schedule.matches(''^ *(@yearly|@annually|@monthly|@weekly|@daily|@midnight|@hourly|([^
                ]+ +){4}[^ ]+) *$'')'
            - message: timeZone and startingDeadlineSeconds need schedule
              rule: has(self.schedule) || !(has(self.timeZone) || has(self.startingDeadlineSeconds))
            - message: budget.executions needs template.spec.budget.executions, no larger than itself, which is one run's
                worst case
              rule: '!has(self.budget) || !has(self.budget.executions) || !has(self.template.spec.budget) || (has(self.template.spec.budget.executions)
                && int(self.template.spec.budget.executions) <= int(self.budget.executions))'
            - message: budget.tokens needs template.spec.budget.tokens, no larger than itself, which is one run's worst case
              rule: '!has(self.budget) || !has(self.budget.tokens) || !has(self.template.spec.budget) || (has(self.template.spec.budget.tokens)
                && int(self.template.spec.budget.tokens) <= int(self.budget.tokens))'
            - message: budget.usd needs template.spec.budget.usd, no larger than itself, which is one run's worst case
              rule: '!has(self.budget) || !has(self.budget.usd) || !has(self.template.spec.budget) || (has(self.template.spec.budget.usd)
                && double(self.template.spec.budget.usd) <= double(self.budget.usd))'
          status:
            default: {}
            description: What the operator found.
            properties:
              active:
                description: The run that is unfinished. There is one at a time.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              charges:
                description: What finished runs have spent in the period, or without a budget in the last 31 days.
                items:
                  properties:
                    executions:
                      description: 'Executions started, retries included. Default: 0.'
                      minimum: 0
                      type: integer
                    time:
                      description: When the run started that spent it. Where there are many, those close in time are added
                        up, at a later time.
                      format: date-time
                      maxLength: 40
                      type: string
                    tokens:
                      description: Tokens charged, cached ones included; absent if the run names no model.
                      minimum: 0
                      type: integer
                    usd:
                      description: What they cost; absent unless every model has a price.
                      maxLength: 32
                      pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                      type: string
                  required:
                  - time
                  type: object
                maxItems: 50
                type: array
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
              evaluation:
                description: 'For a template that is an evaluation: whether the agent has got worse.'
                properties:
                  confidence:
                    description: The interval's confidence.
                    type: number
                  delta:
                    description: Its mean on those, minus the reference's.
                    type: number
                  interval:
                    description: The interval of that difference. It holds whatever any missing scores were.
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
                    description: The verdict in words.
                    maxLength: 4096
                    type: string
                  reference:
                    description: The run that the next evaluation is compared with.
                    properties:
                      checks:
                        description: 'How many later runs have been compared with it. Each is held to a stricter level than
                          the last. Default: 0.'
                        minimum: 0
                        type: integer
                      run:
                        description: The run. History limits and retention keep it.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      uid:
                        description: Its UID.
                        maxLength: 253
                        type: string
                    required:
                    - run
                    - uid
                    type: object
                  regression:
                    description: The difference that was last shown to be worse. It stays until a run has made up half of
                      it.
                    type: number
                  run:
                    description: The latest evaluation.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  score:
                    description: The run's mean score, on all its tasks.
                    type: number
                  tasks:
                    description: How many tasks it shares with the reference.
                    minimum: 0
                    type: integer
                  verdict:
                    description: 'worse: the interval lies below zero. reference: it is the first of this agent. unavailable:
                      nothing compares.'
                    x-kubernetes-int-or-string: true
                required:
                - run
                - verdict
                - message
                type: object
              lastRun:
                description: The latest run. This outlasts the run itself.
                properties:
                  inputs:
                    description: Fingerprints of what it started from.
                    properties:
                      agent:
                        description: Of the agent, as it is deployed, with the ConfigMaps that it reads and the addresses
                          of its models.
                        maxLength: 253
                        type: string
                      evidence:
                        description: Of the traces, feedback, documents and yardstick.
                        maxLength: 253
                        type: string
                      target:
                        description: Of the target's profile.
                        maxLength: 253
                        type: string
                      tasks:
                        description: Of the tasks.
                        maxLength: 253
                        type: string
                      template:
                        description: Of the template.
                        maxLength: 253
                        type: string
                    required:
                    - template
                    type: object
                  name:
                    description: The run.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  number:
                    description: Which of the schedule's runs it is, from 1.
                    minimum: 0
                    type: integer
                  outcome:
                    description: How it ended.
                    x-kubernetes-int-or-string: true
                  proposal:
                    description: Its Proposal.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  reasonCode:
                    description: Why it ended so.
                    maxLength: 253
                    type: string
                  reserved:
                    description: Its worst case, which counts against the period's budget for as long as the run can still
                      spend.
                    properties:
                      executions:
                        description: 'Executions started, retries included. Default: 0.'
                        minimum: 0
                        type: integer
                      tokens:
                        description: Tokens charged, cached ones included; absent if the run names no model.
                        minimum: 0
                        type: integer
                      usd:
                        description: What they cost; absent unless every model has a price.
                        maxLength: 32
                        pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                        type: string
                    type: object
                  tick:
                    description: The tick that it is for.
                    format: date-time
                    maxLength: 40
                    type: string
                  time:
                    description: The minute in which it started. Its spend counts from then.
                    format: date-time
                    maxLength: 40
                    type: string
                  uid:
                    description: Its UID.
                    maxLength: 253
                    type: string
                required:
                - number
                - time
                - inputs
                - name
                - uid
                type: object
              lastScheduleTime:
                description: The latest tick for which a run was started.
                format: date-time
                maxLength: 40
                type: string
              lastSkip:
                description: The latest tick that was skipped, if no run has started since.
                properties:
                  command:
                    description: The command that is the way out, which follows the message.
                    maxLength: 4096
                    type: string
                  message:
                    description: The cause and the way out, in words.
                    maxLength: 4096
                    type: string
                  reasonCode:
                    description: Why no run was started for it, as a code in PascalCase.
                    maxLength: 253
                    type: string
                  time:
                    description: The tick.
                    format: date-time
                    maxLength: 40
                    type: string
                required:
                - time
                - reasonCode
                - message
                type: object
              lastSuccessfulTime:
                description: When a run was last seen to come to a conclusion.
                format: date-time
                maxLength: 40
                type: string
              nextScheduleTime:
                description: The next tick.
                format: date-time
                maxLength: 40
                type: string
              observedGeneration:
                default: -1
                description: The generation that this status describes; -1 until the operator has seen the object.
                type: integer
              reasonCode:
                description: Where the schedule stands, as a code in PascalCase. The Ready condition says it in words.
                maxLength: 253
                type: string
              spend:
                description: What counts against the period's budget now, with the worst case of a run that can still spend.
                properties:
                  executions:
                    description: 'Executions started, retries included. Default: 0.'
                    minimum: 0
                    type: integer
                  tokens:
                    description: Tokens charged, cached ones included; absent if the run names no model.
                    minimum: 0
                    type: integer
                  usd:
                    description: What they cost; absent unless every model has a price.
                    maxLength: 32
                    pattern: ^[0-9]{1,9}(\.[0-9]{1,18})?$
                    type: string
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a schedule's name has at most 31 characters
          rule: size(self.metadata.name) <= 31
    served: true
    storage: true
    subresources:
      status: {}
