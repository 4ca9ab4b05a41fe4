"""Small objects for tests: an agent that answers as its prompt says, and a change that mends the prompt."""

from e2e.cluster import IMAGE

PRELUDE = """
import os, sys
text = sys.stdin.read()
prompt = open(os.environ["HONE_PROFILE"] + "/prompt.md").read()
"""
ANSWER = 'print(text.upper() if "upper" in prompt else text)\n'


def target(name="profile"):
    metadata = {"name": name, "labels": {"hone.dev/target": "true", "team": "support"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"prompt.md": "Echo it.\r\n"}}


def rows(holdout=8, validation=2, of="run"):
    """Runs of one namespace need tasks of their own, since so few give no verdict at a later look."""
    splits = ["holdout"] * holdout + ["validation"] * validation
    return [row(f"{of} task {number}", split) for number, split in enumerate(splits)]


def row(text, split="holdout", **more):
    return {"input": text, "expected": text.upper(), "split": split} | more


def python(script):
    return {"image": IMAGE, "command": ["python3", "-Sc", script]}


def run(name="run", *, behaviour="", tasks=None, prompt="Use upper case.", on="profile", agent=None, **spec):
    whole = {
        "target": {"configMapRef": {"name": on}},
        "agent": python(PRELUDE + behaviour + "\n" + ANSWER) | (agent or {}),
        "tasks": {"sources": [{"inline": tasks or rows(of=name)}]},
        "generators": [{"type": "authored", "authored": {"set": {"prompt.md": prompt}}}],
        "budget": {"executions": 5000},
    }
    return resource("ImprovementRun", name, whole | spec)


def activation(name, **spec):
    return resource("Activation", name, spec)


def resource(kind, name, spec):
    return {"apiVersion": "hone.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}
