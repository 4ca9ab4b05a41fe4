# Looks for examples that help a step of the recipe in profile/. docs/guides/recipes.md describes it.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: triage
spec:
  target:
    configMapRef: {name: triage-profile}   # hone profile import triage-profile profile
  agent:
    image: localhost/hone:dev              # Hone's own, or one built on it; ignored with --local
    command: [hone, recipe, serve]
    http: {}
    concurrency: 4
    deterministic: true
  tasks:
    sources:
      - file: ../router/tasks.csv
    columns: {input: text, expected: category}
  generators:
    - type: recipe-examples
  budget: {executions: 2000}
