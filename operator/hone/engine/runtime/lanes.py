"""Which sandboxes a run needs now, and the credential of each."""

import hmac
import math
from collections.abc import Mapping

from hone.api.agent import Agent, Program
from hone.engine.runtime.run import Run
from hone.measure import manifest as sealed
from hone.ports.executor import Role, Sandbox
from hone.ports.store import Trial

SEARCH, BASELINE, CANDIDATE, SCORER = "search", "baseline", "candidate", sealed.SCORER
GENERATOR = "gen-"

_DAY = 24 * 3600


def wanted(run: Run) -> list[str]:
    state = run.state
    if not run.active or state.problem or state.phase == "choosing":
        return []
    scorer = run.manifest.containers
    if state.phase == "holdout":
        return [BASELINE, *([CANDIDATE] if state.finalist else []), *scorer]
    if state.phase == "pilot":
        return [SEARCH, *scorer]
    return [SEARCH, *scorer, *(GENERATOR + name for name in _at_work(run))]


def _at_work(run: Run) -> list[str]:
    """Name the generators that need a sandbox now. One that waits needs none, but keeps its share of the budget."""
    unfinished = [share for share in run.manifest.plan.selected() if not run.state.generators[share.name].finished]
    searching = any(share.searches for share in unfinished)
    return [share.name for share in unfinished if not (share.waits and searching)]


def role(lane: str) -> Role:
    return "generator" if lane.startswith(GENERATOR) else "scorer" if lane.startswith(SCORER) else "agent"


def agent(run: Run, lane: str) -> Agent:
    """Return the agent of the variant that a lane runs."""
    return run.manifest.agents[-1 if lane == CANDIDATE else 0]


def held(run: Run, lane: str, pod: str, lease: str) -> Trial | None:
    """Return the trial that a pod and a lease name, which count only within the lane of the caller's credential."""
    leased = run.trials.leased(pod) if pod and lease else []
    return next((trial for trial in leased if (trial.lane, trial.lease) == (lane, lease)), None)


def models_instead(run: Run, lane: str) -> Mapping[str, str]:
    """Return the models that answer a lane's calls in place of those that it asks for."""
    return run.manifest.compares.models if run.manifest.compares and lane == CANDIDATE else {}


def sandbox(run: Run, lane: str) -> Sandbox:
    manifest, other, duration = run.manifest, run.manifest.compares, run.state.budget.seconds
    programs: dict[str, Program | None] = {GENERATOR + s.name: s.spec.container for s in manifest.plan.generators}
    programs |= manifest.containers
    return Sandbox(
        run=manifest.run,
        run_uid=manifest.run_uid,
        namespace=manifest.namespace,
        lane=lane,
        role=role(lane),
        program=programs.get(lane, agent(run, lane)),
        agent=agent(run, lane),
        pods=1 if role(lane) == "generator" else manifest.measurement.parallelism,
        gateway=run.settings.gateway,
        token=_token(manifest.run_uid, lane, run.store.secret),
        deadline=_DAY + math.ceil(duration or 0),
        folder=other.folder if other and other.agent and lane == CANDIDATE else manifest.folder,
        calls_models=role(lane) == "generator" and bool(manifest.models_for("generator")),
        elapsed=run.state.elapsed,
        target=manifest.target.name,
        given=manifest.given,
    )


def bearer(token: str, secret: bytes) -> tuple[str, str] | None:
    """The run's UID and the lane that a credential was made for."""
    uid, _, rest = token.partition(".")
    lane = rest.partition(".")[0]
    return (uid, lane) if token.isascii() and hmac.compare_digest(token, _token(uid, lane, secret)) else None


def _token(uid: str, lane: str, secret: bytes) -> str:
    return f"{uid}.{lane}." + hmac.new(secret, f"{uid}.{lane}".encode(), "sha256").hexdigest()
