# Looks for a better profile for agent.py. docs/reference/improvementrun.md describes every field.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: assistant
spec:
  target:
    configMapRef: {name: assistant-profile}   # profile.yaml: what may change
  models:
    - name: main
      secretRef: {name: model}                # secret.yaml: the only place that says which model it is
      concurrency: 2                          # llama.cpp answers one call while the next waits
      maxOutputTokens: 160
  agent:
    image: localhost/hone-llm:dev             # built from Dockerfile; ignored with --local
    command: [python3, agent.py]
    http: {}
    timeout: 180s                             # on busy cores, reading new examples can take a minute
    maxTokensPerTask: 1500                    # with 24 examples, a task takes about 600
  tasks:
    sources:
      - file: tasks.csv                       # model-labelled requests; near-duplicates share a group
  generators:
    - type: examples
      examples: {sizes: [12, 24], picks: [balanced]}
    # A model of this size writes poor prompts. These two are here to show them being rejected.
    - type: policy-edit
      policyEdit: {steps: 2, batch: 6}
    - type: gepa
      gepa: {steps: 2, batch: 3}
  budget: {tokens: 600000}
