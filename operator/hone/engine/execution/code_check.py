"""The run's own check of a candidate's code. It is queued as a trial, but it is no execution and leaves no receipt."""

from hone.api.base import MESSAGE_LENGTH, Gate, seconds
from hone.api.errors import cut
from hone.api.masking import masked
from hone.engine.runtime import lanes
from hone.engine.runtime.run import Run
from hone.ports.store import Trial
from hone.profiles.profile import Profile
from hone.wire import limits
from hone.wire.sandbox import Check, Result, Work

_KIND = "check"


def applies(run: Run, profile: Profile, gates: list[Gate]) -> bool:
    changed = run.policy.surfaces.by_key(run.baseline.changed_keys(profile)).values()
    return bool(run.manifest.gates.check) and gates[-1].result == "passed" and "code" in changed


def outcome(run: Run, digest: str) -> Gate | None:
    body = run.store.document(_KIND, digest)
    return Gate.model_validate_json(body) if body else None


def joined(gates: list[Gate], checked: Gate) -> list[Gate]:
    """The gates with the check as part of `static`, up to the first that does not pass."""
    at = next(n for n, gate in enumerate(gates) if gate.name == "static")
    if checked.result != "passed":
        return [*gates[:at], checked]
    both = checked.model_copy(update={"message": cut(f"{gates[at].message} {checked.message}", MESSAGE_LENGTH)})
    return [*gates[:at], both, *gates[at + 1 :]]


def work(run: Run, trial: Trial) -> Work:
    check = run.manifest.gates.check
    assert check is not None
    given = Check(command=check.command, timeout=seconds(check.timeout))
    return Work(lease=trial.lease, task="check", input="", seed=run.manifest.measurement.seed, check=given)


# These change the state, so they belong inside a transaction.


def plan(run: Run, profile: Profile) -> None:
    run.store.put_blob(profile.encode())
    run.plan_trials(lanes.SEARCH, "check", profile.digest, [(0, 0)])


def settle(run: Run, trial: Trial, result: Result) -> None:
    if (failure := result.get("failure")) is None:
        _conclude(run, trial, Gate(name="static", result="passed", message="The run's check passes."))
        return
    printed = (run.secrets.masker.whole(text) for text in (result["output"] or "", failure["stderr"]))
    said = "\n".join(masked(text).strip() for text in printed if text.strip())
    why = masked(failure["message"])[:1024] + (
        f" The end of its output:\n{said[-limits.STDERR_BYTES :]}" if said else ""
    )
    if failure["kind"] == "start":
        could_not_run(run, trial, why)
    else:
        _conclude(run, trial, Gate(name="static", result="failed", message=f"gates.check fails. {why}"))


def could_not_run(run: Run, trial: Trial, why: str) -> None:
    _conclude(run, trial, Gate(name="static", result="unavailable", message=f"gates.check could not be run. {why}"))


def _conclude(run: Run, trial: Trial, gate: Gate) -> None:
    run.store.put_document(_KIND, trial.profile, gate.model_dump_json())
    trial.done = True
