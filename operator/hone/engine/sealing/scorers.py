"""Finds a run's scorer and criteria, and refuses any that could not score what it is meant to."""

from typing import NamedTuple

from hone.api.agent import Agent
from hone.api.criteria import Criterion
from hone.api.errors import InvalidSpec, found, quote
from hone.api.run import RunSpec
from hone.api.tasks import ScorerSpec
from hone.measure.manifest import SealedCriterion
from hone.ports.adapters import Adapters, AnyScorer, Judge, version_of
from hone.tasks.drafts import Check, Expecting

_OWN_NEGATION = {
    "assertions": "Put not- before each assertion.",
    "tool-calls": "List the tools in toolCalls.forbidden.",
}


class Scorers(NamedTuple):
    pass_fail: bool
    version: int
    check: Check | None
    """It is None if the scorer that decides needs no expected value."""
    criteria: list[SealedCriterion]
    expecting: list[Expecting]


def of(spec: RunSpec, adapters: Adapters) -> Scorers:
    named = [each.name for each in spec.criteria or ()]
    if twice := [name for name in named if named.count(name) > 1]:
        raise InvalidSpec(f"Two criteria are named {quote(twice[0])}. Give each its own name.")
    check_agent("agent", spec.agent, spec)
    main, criteria, expecting = _adapter("scorer", spec.scorer, spec, adapters), [], []
    for number, each in enumerate(spec.criteria or ()):
        adapter = _adapter(field := f"criteria[{number}]", each, spec, adapters)
        _check_criterion(field, each, adapter)
        if selective := bool(each.column or (adapter and adapter.needs_expected)):
            expecting.append(Expecting(each.name, each.column, adapter.check if adapter else _any_value))
        pass_fail, version = _is_pass_fail(each, adapter), version_of(adapter)
        criteria.append(SealedCriterion(spec=each, pass_fail=pass_fail, version=version, selective=selective))
    check = main.check if main and main.needs_expected else None
    check = _any_value if spec.scorer.hidden_tests == "compare" else check
    return Scorers(_is_pass_fail(spec.scorer, main), version_of(main), check, criteria, expecting)


def _adapter(field: str, scorer: ScorerSpec, spec: RunSpec, adapters: Adapters) -> AnyScorer | None:
    if scorer.container:
        return None
    if scorer.type not in adapters.scorers:
        known = found(scorer.type, [*sorted(adapters.scorers), "container"])
        raise InvalidSpec(f"{field}.type: there is no scorer {quote(scorer.type)}. {known}")
    try:
        adapter = adapters.scorers[scorer.type](scorer)
    except InvalidSpec as error:
        # A scorer knows its options only as those of `scorer`.
        raise InvalidSpec(error.message.replace("scorer.", f"{field}.", 1), error.command) from None
    if isinstance(adapter, Judge) and not any("judge" in model.roles for model in spec.models):
        raise InvalidSpec(f"{field}.type: {scorer.type} needs a model. Add judge to the roles of an entry in models.")
    return adapter


def _is_pass_fail(scorer: ScorerSpec, adapter: AnyScorer | None) -> bool:
    declared = adapter.pass_fail if adapter else bool(scorer.container and scorer.container.pass_fail)
    return declared or scorer.hidden_tests == "compare"


def _check_criterion(field: str, criterion: Criterion, adapter: AnyScorer | None) -> None:
    if criterion.hidden_tests or (criterion.judge and criterion.judge.examples):
        option = "container.hiddenTests" if criterion.hidden_tests else "judge.examples"
        raise InvalidSpec(f"{field}.{option}: only the scorer that decides can have that. Leave it out.")
    if criterion.negate and (criterion.type in _OWN_NEGATION or (criterion.judge and criterion.judge.assertions)):
        way_out = _OWN_NEGATION.get(criterion.type, _OWN_NEGATION["assertions"])
        raise InvalidSpec(f"{field}.negate would fail only an attempt that matches in every part. {way_out}")
    if not (adapter and adapter.needs_expected):
        return
    # Compared with the scorer's expected answer, either would give every attempt the same score.
    if criterion.regex and criterion.regex.pattern and not criterion.column:
        raise InvalidSpec(
            f"{field}.regex.pattern has a group, which must equal an expected value. Name that value's column in "
            "column, or write the group as (?:…)."
        )
    if criterion.negate and not criterion.column:
        or_pattern = ", or give regex.pattern" * (criterion.type == "regex")
        raise InvalidSpec(
            f"{field} is negated, so it needs to know what is forbidden. Name the column that says so{or_pattern}."
        )


def check_agent(where: str, agent: Agent, spec: RunSpec) -> None:
    """Refuse a scorer of something that Hone could not see of this agent."""
    readable = [each.name for each in agent.sidecars if each.state_path]
    for field, scorer in spec.scorers().items():
        if scorer.type == "tool-calls" and (agent.service or not any("agent" in m.roles for m in spec.models)):
            way_out = f"Have Hone start the {where}." if agent.service else "Name the agent's model in models."
            raise InvalidSpec(f"{field}.type: tool-calls reads the model calls that go through Hone. {way_out}")
        if scorer.type != "state":
            continue
        if not readable:
            raise InvalidSpec(f"{field}.type: state needs a sidecar with a statePath. Give one in {where}.sidecars.")
        chosen = scorer.state and scorer.state.sidecar
        if chosen not in readable and (chosen or len(readable) > 1):
            raise InvalidSpec(f"{field}.state.sidecar: name one that has a statePath. {found(chosen or '', readable)}")


def _any_value(expected: object) -> None:
    """Accept any expected value, since only a container reads it."""
