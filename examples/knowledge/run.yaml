# Looks for the passages that the help desk lacks. docs/reference/generators.md describes `documents` and `knowledge`.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: helpdesk
spec:
  target:
    configMapRef: {name: helpdesk-profile}   # profile.yaml
  agent:
    image: localhost/hone-router:dev         # any image with python3; ignored with --local
    command: [python3, -Sc, "import os, sys; sys.path.insert(0, os.environ['HONE_PROFILE']); import agent"]
    deterministic: true
  evidence:
    sources:
      - file: traces.jsonl                   # the agent's spans for three questions that it could not answer
  documents:
    - file: documents
  tasks:
    sources:
      - file: tasks.csv                      # model-labelled; a tag names the document that holds each answer
  scorer: {type: contains}
  budget: {executions: 200}
