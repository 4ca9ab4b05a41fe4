"""Small recipes, and stand-ins for what runs their specialists."""

import json
from pathlib import Path

import yaml
from opentelemetry.trace import NoOpTracer

from hone.profiles.profile import Profile
from hone_adapters.recipes import checks
from hone_adapters.recipes.contents import Contents
from hone_adapters.recipes.retrieval import Retriever
from hone_adapters.recipes.run_specialist import Done
from hone_adapters.recipes.runner import Runner

EXAMPLE = Path(__file__).parents[3] / "examples/recipe"


def page(name, inputs, outputs, body=None, **more):
    head = yaml.safe_dump({"name": name, "description": f"It is {name}.", "inputs": inputs, "outputs": outputs} | more)
    return {f"agents--{name}.md": f"---\n{head}---\n{body or f'You are {name}.'}\n"}


def lines(*rows):
    return "".join(json.dumps({"input": given, "expected": expected}) + "\n" for given, expected in rows)


def edge(source, target, when=None, loops=None):
    return {"from": source, "to": target} | ({"when": when} if when else {}) | ({"maxLoops": loops} if loops else {})


def recipe(names, edges, output, **more):
    steps = {name: {"specialist": name} for name in names.split()}
    whole = {"inputs": {"ticket": "string"}, "entry": next(iter(steps)), "steps": steps}
    whole |= {"edges": [edge(*each) for each in edges], "output": output}
    return {"recipe.yaml": yaml.safe_dump(whole | more, sort_keys=False, default_flow_style=None, width=200)}


LIBRARY = (
    page("classify", {"ticket": "string"}, {"team": ["billing", "sales"]})
    | page("respond", {"ticket": "string", "team": "string", "why": "optional string"}, {"text": "string"})
    | page("verify", {"text": "string"}, {"ok": "boolean", "why": "string"})
    | page("rank", {"ticket": "string"}, {"urgency": "number"})
    | page("apologise", {"ticket": "string"}, {"text": "string"})
    | page("mend", {"text": "string", "why": "string"}, {"text": "string"})
    | page("file", {"text": "string", "urgency": "number"}, {"receipt": "string"})
)
EDGES = [
    ("classify", "respond"),
    ("respond", "verify"),
    ("verify", "respond", "verify.ok == false", 2),
    ("verify", "end"),
]
SUPPORT = LIBRARY | recipe("classify respond verify", EDGES, "respond.text")


def saved(folder, files):
    folder.mkdir(exist_ok=True)
    for key, text in files.items():
        (folder / key).write_bytes(text.encode())
    return folder


class Scripted:
    """`answer` gives a specialist's outputs from its name and inputs."""

    tracer = NoOpTracer()

    def __init__(self, answer):
        self._answer = answer

    async def perform(self, specialist, given, examples=()):
        return Done(self._answer(specialist.name, given))


def runner(files, performer):
    checked = checks.check(contents := Contents.of(Profile(files)))
    assert checked.flaws == []
    return Runner(checked.recipe, Retriever(contents.shelves), performer)
