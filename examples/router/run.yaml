# Looks for a better profile for router.py. docs/reference/improvementrun.md describes every field.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: router
spec:
  target:
    configMapRef: {name: router-profile}   # profile.yaml: what may change
  agent:
    image: localhost/hone-router:dev       # built from Dockerfile; ignored with --local
    # A server, so that the example takes seconds. Without `http` and --serve, the command
    # runs once a task, with the input on stdin and the answer on stdout.
    command: [python3, router.py, --serve]
    http: {readyPath: /ready}
    deterministic: true
  tasks:
    sources:
      - file: tasks.csv                    # model-labelled tickets; near-duplicates share a group
    columns: {input: text, expected: category}
  budget: {executions: 5000}
