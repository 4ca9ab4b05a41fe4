"""Turns the outcomes of runs and Activations, and `--expect`, into a command's exit status."""

from typing import get_args

from hone.api.activation import ActivationOutcome
from hone.api.errors import BadOption, quote
from hone.api.run import RunOutcome
from hone.ports.commands import DONE, FAILED

_OUTCOMES = dict.fromkeys([*get_args(RunOutcome), *get_args(ActivationOutcome)])


def check_expectation(expect: str | None) -> None:
    if expect is not None and expect not in _OUTCOMES:
        raise BadOption(f"--expect: {quote(expect)} is not an outcome. Outcomes: {', '.join(_OUTCOMES)}.")


def exit_status(outcomes: list[str | None], expect: str | None) -> int:
    if expect:
        return DONE if outcomes and all(each == expect for each in outcomes) else FAILED
    return FAILED if {"failed", "conflict", "expired", "unsupported", "indeterminate"} & set(outcomes) else DONE
