"""Whatever the validator accepts ends, and reads only what is there. The oracle shares no code with it."""

import json
import random
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from hone.profiles.profile import Profile
from hone_adapters.formats.nodes import Node
from hone_adapters.recipes.checks import check, check_document
from hone_adapters.recipes.contents import Contents
from hone_adapters.recipes.contracts import Type
from hone_adapters.recipes.retrieval import Retriever
from hone_adapters.recipes.runner import Item, Runner
from hone_adapters.recipes.specialists import Library, Specialist
from tests.adapters.recipes.building import LIBRARY, Scripted, edge

VALUES = {"boolean": [False, True], "integer": [-1, 0, 1, 2], "string": ["a", "b", "c"]}
TESTS = {"boolean": ["", " == false"], "integer": [" > 0", " <= 0", " == 2"], "string": [" == 'a'", " != 'a'"]}
FIELDS = {"p": "boolean", "q": "integer", "r": "string"}


def random_recipe(chance):
    """Near enough to sound that many pass, and any part may be wrong."""
    names = [f"s{n}" for n in range(chance.randint(2, 6))]
    made = {name: {field: FIELDS[field] for field in chance.sample("pqr", chance.randint(1, 2))} for name in names}
    library, steps, edges = {}, {}, []

    def source(upto):
        maker = chance.choice(names if chance.random() < 0.05 else names[:upto])
        field = chance.choice(list(made[maker]))
        return maker, field, made[maker][field]

    for n, name in enumerate(names):
        inputs, renamed = {"ticket": Type("string")}, {}
        for number in range(chance.randint(0, 2) if n else 0):
            maker, field, kind = source(n)
            kind = chance.choice(list(VALUES)) if chance.random() < 0.05 else kind
            inputs[f"i{number}"] = Type(kind, optional=chance.random() < 0.4)
            renamed[f"i{number}"] = chance.choice([field, f"{maker}.{field}"])
        library[name] = Specialist(name, "", inputs, {field: Type(kind) for field, kind in made[name].items()})
        steps[name] = {"specialist": name, "inputs": renamed}
        onward = [*names[n + 1 :], "end"]
        if chance.random() < 0.95:
            edges += [edge(name, target) for target in {onward[0]: 0, chance.choice([onward[0], *onward]): 0}]
        for _ in range(chance.choice([0, 1, 1, 1, 2])):
            maker, field, kind = source(n + 1)
            if chance.random() < 0.8:
                maker, (field, kind) = name, chance.choice(list(made[name].items()))
            target = chance.choice([*names, "end"])
            loops = chance.randint(1, 3) if target not in onward and chance.random() < 0.9 else None
            edges.append(edge(name, target, f"{maker}.{field}{chance.choice(TESTS[kind])}", loops))
    maker, field, _ = source(len(names))
    output = chance.choice([field, f"{maker}.{field}"])
    return {"inputs": {"ticket": "string"}, "entry": "s0", "steps": steps, "edges": edges, "output": output}, library


async def walked(recipe, document, library, chance, stubborn):
    """A stubborn specialist always answers alike, which keeps a loop going for as long as it may."""
    turns, answers = Counter(), {}
    most = (1 + sum(each.get("maxLoops", 0) for each in document["edges"])) * len(library)

    def answer(name, inputs):
        turns[name] += 1
        assert turns[name] <= most, document
        for field, kind in library[name].inputs.items():
            if field in inputs or not kind.optional:
                assert type(inputs[field]) is type(VALUES[kind.name][0]), document
        fresh = {field: chance.choice(VALUES[kind.name]) for field, kind in library[name].outputs.items()}
        return answers.setdefault(name, fresh) if stubborn else fresh

    result = await Runner(recipe, Retriever({}), Scripted(answer)).run(Item({"ticket": "a"}))
    assert (result.error, result.output is None) == (None, False), document
    return turns


async def test_whatever_is_accepted_ends_and_never_reads_a_missing_field():
    seen = Counter()
    for seed in range(1500):
        document, library = random_recipe(chance := random.Random(seed))
        recipe, _ = check_document(Node(document), Library(library, {}))
        seen["refused" if recipe is None else "accepted"] += 1
        if recipe:
            runs = [await walked(recipe, document, library, chance, n % 2) for n in range(8)]
            plain = Counter(each["from"] for each in document["edges"] if "when" not in each)
            seen["looped"] += any(max(turns.values()) > 1 for turns in runs)
            seen["branched"] += len({frozenset(turns) for turns in runs}) > 1
            seen["fanned out"] += max(plain.values(), default=0) > 1
    # Or the property would hold for want of cases.
    assert len(seen) == 5
    assert min(seen.values()) >= 30, seen


WORDS = "inputs entry steps edges output specialist from to when maxLoops end verify verify.ok string name outputs"
words = st.sampled_from([*WORDS.split(), "", "\ud800"])
values = st.recursive(
    words | st.sampled_from([None, True, 0, 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=8,
)


@settings(deadline=None, max_examples=40, derandomize=True, database=None)
@given(values)
def test_a_value_of_any_shape_in_any_place_gets_a_fault_and_no_crash(value):
    edges = [
        {"from": "verify", "to": "end"},
        *({"from": "verify", "to": "verify", part: value} for part in ("from", "to", "when", "maxLoops")),
    ]
    steps = {"verify": {"specialist": "verify", "inputs": value}, "a": value, "b": {"specialist": "odd"}}
    head = dict.fromkeys(("name", "inputs", "outputs", "command", "timeoutSeconds"), value)
    files = {"agents--odd.md": f"---\n{json.dumps(head)}\n---\n"}
    files["agents--verify.examples.jsonl"] = json.dumps({"input": value, "expected": value})
    for document in (
        value,
        {"inputs": value, "entry": "verify", "steps": steps, "edges": [*edges, value], "output": value},
    ):
        recipe, flaws = check(Contents.of(Profile(LIBRARY | files | {"recipe.yaml": json.dumps(document)})))
        assert (recipe, all(str(each).encode() for each in flaws)) == (None, True)
