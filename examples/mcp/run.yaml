# Looks for the MCP server that the calculator is better without. docs/reference/generators.md describes `ablate`.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: calculator
spec:
  target:
    configMapRef: {name: calculator-profile}   # profile.yaml
  agent:
    image: localhost/hone-router:dev           # any image with python3; ignored with --local
    command: [python3, -Sc, "import os, sys; sys.path.insert(0, os.environ['HONE_PROFILE']); import agent"]
    deterministic: true
  evidence:
    sources:
      - file: traces.jsonl                     # the agent's spans for four requests
  tasks:
    sources:
      - file: tasks.csv
  scorer:
    type: numeric
    numeric: {tolerance: 0.01}
  budget: {executions: 200}
