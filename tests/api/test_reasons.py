import json
import re
from pathlib import Path
from typing import get_args

from hone.api.reasons import Reason, Why
from hone.engine.runtime.state import RunState

PAGE = Path(__file__).parents[2] / "docs/reference/reasons.md"


def test_the_manual_explains_every_code():
    codes = {code for kind in get_args(Reason) for code in get_args(kind)}
    assert len(codes) > 40
    assert codes - set(re.findall(r"`(\w+)`", PAGE.read_text())) == set()


def test_a_problem_that_the_first_release_stored_as_words_is_read():
    stored = {"manifest": "m", "budget": {"executions": 1}, "problem": "It broke.", "mendable": True}
    state = RunState.model_validate_json(json.dumps(stored))
    assert state.problem == Why("Unknown", "It broke.")
    assert RunState.model_validate_json(state.model_dump_json()) == state
