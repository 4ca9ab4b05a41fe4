"""Turns the outcomes of runs and Activations, the verdicts of comparisons, and `--expect` into an exit status."""

from collections.abc import Sequence
from typing import get_args

from hone.api.activation import ActivationOutcome
from hone.api.errors import BadOption, quote
from hone.api.figures import Verdict
from hone.api.names import Object
from hone.api.run import RunOutcome
from hone.ports.commands import DONE, FAILED
from hone.present.comparison import GOOD, Measured

_OUTCOMES = dict.fromkeys([*get_args(RunOutcome), *get_args(ActivationOutcome)])
_VERDICTS = get_args(Verdict)
_FAILURES = {"failed", "conflict", "expired", "unsupported", "indeterminate", "stopped", "timed-out", "aborted"}


def check_expectation(expect: str | None) -> None:
    if expect is not None and expect not in (*_OUTCOMES, *_VERDICTS):
        raise BadOption(
            f"--expect: {quote(expect)} is not an outcome or a verdict. "
            f"Outcomes: {', '.join(_OUTCOMES)}. Verdicts: {', '.join(_VERDICTS)}."
        )


def exit_status(outcomes: list[str | None], expect: str | None) -> int:
    if expect:
        return DONE if outcomes and all(each == expect for each in outcomes) else FAILED
    return FAILED if _FAILURES & set(outcomes) else DONE


def status_of(obj: Object, expect: str | None = None) -> int:
    """Return the exit status for one run or Activation. A revert that aborts a canary has done its work."""
    status = obj["status"]
    return (
        DONE
        if status.get("reasonCode") == "NothingWritten" and not expect
        else exit_status([status.get("outcome")], expect)
    )


def settled_status(objects: Sequence[Object], expect: str | None) -> int:
    """Return the exit status for runs and Activations that have ended, in which a comparison's verdict counts too."""
    if expect and not objects:
        return FAILED
    return DONE if all(_is_as_wanted(each, expect) for each in objects) else FAILED


def _is_as_wanted(obj: Object, expect: str | None) -> bool:
    outcome = obj["status"].get("outcome")
    if expect in _VERDICTS and "comparison" in obj["status"]:
        result = Measured.of(obj)
        if expect in GOOD:
            # A change that is better is no worse, and one that a gate stops is neither.
            return result.accepted(GOOD if expect == "no-worse" else ("better",))
        if result.comparison and result.comparison.verdict == expect:
            return True
    if outcome and not expect and "compare" in obj["spec"]:
        return Measured.of(obj).accepted()
    return status_of(obj, expect) == DONE
