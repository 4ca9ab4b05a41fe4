"""Whether a run's programs have ever worked, so that a broken set-up is not mistaken for a poor agent."""

from collections.abc import Iterable, Iterator

from hone.api.errors import quote
from hone.api.reasons import Reason, Why
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import ProgramHealth, RunState
from hone.measure.arm import Arm
from hone.measure.receipts import Failure
from hone.ports.store import Trial

_CRASHES_TO_STOP = 20
# Kubernetes waits longer each time before it restarts a container that was killed.
_KILLS_TO_STOP = 4


def note(health: ProgramHealth, trial: Trial, crash: Failure | None) -> None:
    if crash is None:
        health.worked = True
    elif not health.worked:
        health.crashes += 1
        health.last_crash = crash.message
        if crash.stderr.strip():
            health.last_crash += f"\nThe end of its stderr:\n{crash.stderr.rstrip()}"
        if not health.enough:
            health.newest = max(health.newest, trial.id)
            health.enough = health.crashes >= (_KILLS_TO_STOP if crash.kind == "killed" else _CRASHES_TO_STOP)


def of_scorer(state: RunState, criterion: str) -> ProgramHealth:
    return state.criteria.setdefault(criterion, ProgramHealth()) if criterion else state.scorer


def _never_worked(state: RunState) -> Iterator[tuple[ProgramHealth, Why]]:
    programs: list[tuple[str, Reason, ProgramHealth]] = [
        ("simulated user", "UserFailed", state.user),
        ("sidecar", "SandboxFailed", state.sidecar),
        ("baseline", "AgentFailed", state.baseline),
        ("scorer", "ScorerFailed", state.scorer),
    ]
    programs += [(f'criterion "{name}"', "ScorerFailed", each) for name, each in state.criteria.items()]
    for who, reason, health in programs:
        if health.crashes and not health.worked:
            failed = f"The {who} failed on every task that it was given ({health.crashes}). Mend it and run again."
            yield health, Why(health.reason or reason, f"{failed} {health.last_crash}")


def stop_if_hopeless(run: Run) -> None:
    """Stop the run if a program only ever crashes, once the trials handed out with those crashes have come back."""
    for health, why in _never_worked(run.state):
        if health.enough and all(trial.id > health.newest for trial in run.trials.leased()):
            run.state.problem = run.state.problem or why


def broken(state: RunState) -> Why | None:
    """Why the scores so far say nothing about any profile."""
    return state.problem or next((why for _, why in _never_worked(state)), None)


def blind(run: Run, arms: Iterable[Arm]) -> Why | None:
    """Why scores of tool calls say nothing. An agent whose calls are unseen would seem to call no forbidden tool."""
    if not run.manifest.scores_tool_calls or all(arm.with_tools for arm in arms):
        return _misnamed(run)
    return Why(
        "ToolCallsUnseen",
        "The run scores tool calls, but in one arm no model call that Hone saw offered or called a tool. Have the "
        "agent call its model at $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, with that API's own tools. If it calls them "
        "in another way, score a sidecar's state.",
    )


def _misnamed(run: Run) -> Why | None:
    """Find a scorer that names tools which no call could be of, and so would pass every attempt."""
    known = run.state.named_tools
    for name in run.manifest.named_tools:
        if known.get(name, name) != name:
            fault = f"A scorer names the tool {quote(name)}, and the agent's model knows only {quote(known[name])}."
            return Why("ToolCallsUnseen", f"{fault} Write the name as the model has it, or take it out of toolCalls.")
    for each in run.manifest.scorers.values():
        if (only := each.spec.tool_calls and each.spec.tool_calls.only) and known.keys().isdisjoint(only):
            fault = f"The agent's model had no tool in toolCalls.only, such as {quote(only[0])}."
            return Why("ToolCallsUnseen", f"{fault} `hone tasks` shows the names of those that it called.")
    return None


def mute(state: RunState) -> Why | None:
    if state.answered or "empty" not in state.failures:
        return None
    return Why(
        "AgentSilent", f"The agent never gave an answer, so every task scored 0. {state.failures['empty'].message}"
    )
