# Measures two changes to a tiny coding agent's own code. docs/guides/coding-agents.md describes each part.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: renamer
spec:
  target:
    configMapRef: {name: renamer-profile}
    surfaces: {code: [renamer.py]}
  agent:
    image: localhost/hone-router:dev       # any image with python3; ignored with --local
    command: [python3, renamer.py]
    profile: {into: workspace}             # so renamer.py is in each task's folder
    deterministic: true
  tasks:
    sources:
      - file: tasks.jsonl                  # a request, a workspace, hidden tests, and what those must print
  scorer:
    type: container
    container:
      image: localhost/hone-router:dev
      command: [python3, hidden_test.py]
      hiddenTests: compare
  gates:
    check: {command: [python3, selftest.py], timeout: 30s}
  generators:
    - type: authored
      name: whole-words
      authored:
        set:
          renamer.py: |
            """Renames a function throughout the project in the current folder."""
            import pathlib
            import re
            import sys


            def rename(source, old, new):
                return re.sub(rf"\b{old}\b", new, source)


            if __name__ == "__main__":
                old, new = re.findall(r"`(\w+)`", sys.stdin.read())
                for path in pathlib.Path("src").rglob("*.py"):
                    path.write_text(rename(path.read_text(), old, new))
    # It compiles, but fails the check, so it costs no execution.
    - type: authored
      name: first-only
      authored:
        set:
          renamer.py: |
            def rename(source, old, new):
                return source.replace(old, new, 1)
  budget: {executions: 200}
