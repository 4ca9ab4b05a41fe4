import json
import pickle
import re
from pathlib import Path
from typing import get_args

from hone.api.errors import NotFound
from hone.api.reasons import ActivationReason, LiveReason, RunReason, ScheduleReason, Why
from hone.engine.runtime.state import RunState
from tests.reasons import GENERATOR_CODES, PAGE, documented

ROOT = Path(__file__).parents[2]


def test_the_manual_explains_every_code_and_no_other():
    assert {*documented("Runs"), *GENERATOR_CODES, "Unknown"} == set(get_args(RunReason))
    assert all(f"`{code}`" in PAGE.read_text() for code in GENERATOR_CODES)
    assert set(documented("Activations")) == set(get_args(ActivationReason))
    assert set(documented("Live measurement")) == set(get_args(LiveReason))
    assert set(documented("Schedules")) == set(get_args(ScheduleReason))


def test_the_manual_lists_the_code_of_every_refusal_and_no_other():
    source = "".join(path.read_text() for part in ("operator", "adapters") for path in (ROOT / part).rglob("*.py"))
    classes, codes = re.findall(r"^class (\w+)\((\w+)\):", source, re.MULTILINE), {"BadInput"}
    while more := {name for name, base in classes if base in codes} - codes:
        codes |= more
    # NoInputColumn is caught by its class, and has the code BadTask.
    assert set(documented("Refusals")) == codes - {"NoInputColumn"}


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
