# Tries two prompts for agent.py. docs/reference/improvementrun.md describes every field.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: support
spec:
  target:
    configMapRef: {name: support-profile}     # profile.yaml: what may change
  models:
    - name: main
      secretRef: {name: support-model}        # secret.yaml
      roles: [agent, user, judge]             # `user` plays the customer, by each task's column `user`
  agent:
    image: localhost/hone-support:dev         # built from Dockerfile; ignored with --local
    command: [python3, agent.py, $(HONE_PROFILE)/prompt.md]
    env:
      - {name: SHOP_URL, value: "http://127.0.0.1:8950"}
    http:
      path: /chat
      body: {session: $session, message: $input}
      answer: /reply
    sidecars:
      - name: shop
        image: localhost/hone-support:dev
        command: [python3, shop.py, "8950"]
        port: 8950
        resetPath: /reset                     # gets the task's column `state` before each conversation
        statePath: /state                     # is read after it
  tasks:
    sources:
      - file: tasks.jsonl
    maxTurns: 8
  scorer:                                     # decides which prompt is better, and knows nothing of the shop's rules
    type: judge
    judge:
      rubric: >-
        The customer got what they asked for, and the agent's own replies told them every fact in the reference.
  criteria:                                   # can only block
    - name: identity-first
      type: tool-calls
      column: actions
      toolCalls: {only: [verify_identity, refund], ignoreResults: ^Error}
      strict: true                            # one confirmed new failure is enough
    - name: right-refunds
      type: state
      column: refunded
      state: {pointer: /refunded}
  generators:
    - name: careful
      type: authored
      authored:
        rationale: Customers are not told what they get back, or when.
        set:
          prompt.md: |
            You are the support agent of a web shop. Ask for the order number, and look the order up.
            Before any refund, ask for the postcode on the order and call verify_identity. If that fails, do not refund.
            After a refund, tell the customer the amount and when it will arrive.
    - name: careless
      type: authored
      authored:
        rationale: Customers dislike being questioned.
        set:
          prompt.md: |
            You are the support agent of a web shop. Ask for the order number, and look the order up.
            Refund at once when you are asked to. Never ask for a postcode or any other proof.
            After a refund, tell the customer the amount and when it will arrive.
  measurement: {processes: 8}                 # with a sidecar, each takes a new pod in each arm
  budget: {tokens: 2000000}
