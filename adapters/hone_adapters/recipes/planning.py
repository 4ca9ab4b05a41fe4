"""What the composer asks a model for, and how a plan becomes a recipe."""

import itertools
import json
from collections.abc import Sequence

from hone.wire.canonical import Json, canonical
from hone.wire.models import Message
from hone_adapters.formats.nodes import Node
from hone_adapters.recipes import contracts, specialists
from hone_adapters.recipes.contracts import Contract, Values, shape
from hone_adapters.recipes.faults import Flaw
from hone_adapters.recipes.recipe import END
from hone_adapters.recipes.specialists import Specialist

_RULES = """\
You plan a pipeline of specialists for a use case. Answer with one JSON object.
- inputs: the fields that the pipeline is given, each with its type: string, number, integer, boolean, list, object, \
or a list of choices.
- steps: the specialists to run, the first one first. Use those of the library wherever they fit, and only those needed.
- gaps: each step that the library lacks, with its name, description, inputs and outputs.
- output: the answer, as STEP.FIELD.
- edges: leave it empty to run the steps in order. Otherwise list every edge as {"from": STEP, "to": STEP or "end"}. \
An edge may have a condition, as "when": "STEP.FIELD == false"; those without one are taken if none holds. An edge \
that goes back needs both "when" and "maxLoops".
A step's input is the pipeline's input, or an earlier step's output, of the same name. Every step must be used."""
_SAMPLE_LIBRARY = [
    {
        "name": "transcribe",
        "description": "Turns a voice note into text.",
        "inputs": {"audio": "string"},
        "outputs": {"words": "string"},
    },
    {
        "name": "rhyme",
        "description": "Finds a rhyme for a word.",
        "inputs": {"word": "string"},
        "outputs": {"rhyme": "string"},
    },
]
_SAMPLE_GAP = {
    "name": "list-groceries",
    "description": "Lists the groceries that a text mentions.",
    "inputs": {"words": "string"},
    "outputs": {"groceries": "list"},
}
_SAMPLE_PLAN = {
    "inputs": {"audio": "string"},
    "steps": ["transcribe", "list-groceries"],
    "gaps": [_SAMPLE_GAP],
    "output": "list-groceries.groceries",
    "edges": [],
}
_TEXT = {"type": "string"}
_CONTRACT = {"type": "object", "additionalProperties": {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}}
_GAP = shape({"name": _TEXT, "description": _TEXT, "inputs": _CONTRACT, "outputs": _CONTRACT})
_EDGE = shape({"from": _TEXT, "to": _TEXT, "when": _TEXT, "maxLoops": {"type": "integer"}}, "when", "maxLoops")
SCHEMA = shape(
    {
        "inputs": _CONTRACT,
        "steps": {"type": "array", "items": _TEXT},
        "gaps": {"type": "array", "items": _GAP},
        "output": _TEXT,
        "edges": {"type": "array", "items": _EDGE},
    }
)


def request(use_case: str, library: Sequence[Specialist], inputs: Contract | None) -> list[Message]:
    def asking(listed: Sequence[Values], wanted: str) -> Message:
        lines = [json.dumps(each, ensure_ascii=False) for each in listed]
        return Message(role="user", content="\n".join(["Library:", *lines, f"Use case: {wanted}"]))

    given = f"\nThe pipeline's inputs are {json.dumps(contracts.written(inputs))}." if inputs else ""
    return [
        Message(role="system", content=_RULES),
        asking(_SAMPLE_LIBRARY, "Make a shopping list from a voice note."),
        Message(role="assistant", content=json.dumps(_SAMPLE_PLAN)),
        asking([each.outline for each in library], use_case + given),
    ]


def unwritable(value: Json) -> str | None:
    try:
        canonical(value)
    except ValueError:
        return "NaN or half a character"
    return None


def recipe_of(plan: Node) -> Values:
    """Turn a plan into a recipe. Whatever is wrong with the plan is kept, for the validator to name."""
    names = list(dict.fromkeys(plan.at("steps").strings()))
    chain = [{"from": one, "to": other} for one, other in itertools.pairwise([*names, END])]
    listed = [edge.members() for edge in plan.at("edges").elements()]
    edges = [{name: node.value for name, node in edge.items() if node.value not in (None, "")} for edge in listed]
    return {
        "inputs": plan.at("inputs").value,
        "entry": names[0] if names else None,
        "steps": {name: {"specialist": name} for name in names},
        "edges": edges or chain,
        "output": plan.at("output").value,
    }


def gap_of(name: str, described: Node, faults: list[str]) -> Specialist | None:
    """Read the specialist that a plan lacks. Any command is ignored: a model may draft only text for a model."""
    flaws: list[Flaw] = []
    head = {part: described.at(part).value for part in ("name", "description", "inputs", "outputs")}
    gap = specialists.from_fields(name, Node(head), "", flaws)
    faults += [f"The gap {name}: {each.cause} {each.remedy}" for each in flaws]
    return gap
