import json
import pickle
import re
from pathlib import Path
from typing import get_args

from hone.api.errors import NotFound
from hone.api.reasons import Reason, Why
from hone.engine.runtime.state import RunState

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/reference/reasons.md"


def test_the_manual_explains_every_code():
    codes = {code for kind in get_args(Reason) for code in get_args(kind)}
    assert len(codes) > 40
    assert codes - set(re.findall(r"`(\w+)`", PAGE.read_text())) == set()


def test_the_manual_lists_the_code_of_every_refusal_and_no_other():
    source = "".join(path.read_text() for part in ("operator", "adapters") for path in (ROOT / part).rglob("*.py"))
    classes, codes = re.findall(r"^class (\w+)\((\w+)\):", source, re.MULTILINE), {"BadInput"}
    while more := {name for name, base in classes if base in codes} - codes:
        codes |= more
    table = PAGE.read_text().partition("## Refusals")[2]
    listed = {code for row in table.splitlines() if row.startswith("| `") for code in re.findall(r"`(\w+)`", row)}
    # NoInputColumn is caught by its class, and has the code BadTask.
    assert listed == codes - {"NoInputColumn"}


def test_a_refusal_keeps_its_code_and_its_command_when_it_is_reworded_or_pickled():
    first = NotFound("There is none. To list them:", "hone get runs")
    again = first.reworded(f"follows: {first.message}")
    assert str(again) == "follows: There is none. To list them: hone get runs"
    for each in (first, again):
        copy = pickle.loads(pickle.dumps(each))
        assert (copy.reason, copy.command, str(copy)) == ("NotFound", "hone get runs", str(each))


def test_a_problem_that_the_first_release_stored_as_words_is_read():
    stored = {"manifest": "m", "budget": {"executions": 1}, "problem": "It broke.", "mendable": True}
    state = RunState.model_validate_json(json.dumps(stored))
    assert state.problem == Why("Unknown", "It broke.")
    assert RunState.model_validate_json(state.model_dump_json()) == state
