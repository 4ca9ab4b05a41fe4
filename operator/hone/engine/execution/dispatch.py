"""Hands tasks to drivers and takes their results. No expected value leaves here but to a scorer's lane."""

import asyncio
import itertools
from collections.abc import Collection

from hone.api.base import seconds
from hone.api.reasons import Why
from hone.engine.budget import execution_budget, token_budget
from hone.engine.execution import (
    attempts,
    baseline_cache,
    code_check,
    hidden_tests,
    masked_answers,
    secret_lookup,
    task_files,
)
from hone.engine.runtime import header_secrets, lanes
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import DriverPod
from hone.ports.executor import Executor
from hone.ports.records import Reader
from hone.ports.store import Trial
from hone.tasks.task import Task
from hone.wire import limits
from hone.wire.canonical import as_text
from hone.wire.sandbox import HEARTBEAT_SECONDS, Exchange, Hello, Plan, Reply, StatePlan, Work

_SILENCE_SECONDS = 6 * HEARTBEAT_SECONDS
_MOST_WORK = 512
_REPLY_CHARACTERS = 4 * limits.MIB
_SCORERS_AT_ONCE = 4

OPEN_NETWORK = (
    "The cluster does not enforce NetworkPolicy: a sandbox reached a port that its policy closes, so the agent could "
    "reach anything. Use a network plug-in that enforces it (and an agent.egress that leaves out the cluster's own "
    "addresses), or install the chart with --set sandbox.requireNetworkPolicy=false. Then run again."
)


class Stranger(Exception):
    """The pod has not said hello in this lane."""


async def hello(run: Run, lane: str, greeting: Hello, executor: Executor) -> Plan:
    image = await executor.image_id(lanes.sandbox(run, lane), greeting["pod"])
    if lane in lanes.wanted(run):
        with run.transaction() as state:
            who = DriverPod(pod=greeting["pod"], lane=lane, image=image, network=greeting["network"])
            attempts.put_driver_pod(run, who)
            own = lanes.role(lane) != "agent" or (lane == lanes.CANDIDATE and not run.manifest.shares_image)
            program = lane if own else "agent"
            known = program in state.images
            if (first := state.images.setdefault(program, image)) != image:
                state.problem = Why(
                    "ImageChanged",
                    f"The image changed during the run, from {first} to {image}, so the arms cannot be compared. "
                    "Pin it by digest.",
                )
            state.open_network |= who.network == "open"
            if run.settings.require_network_policy and who.network != "enforced":
                state.problem = Why("NetworkOpen", OPEN_NETWORK)
            if not known:
                baseline_cache.reuse(run)
        run.notify()
        run.wake()
    return _plan(run, lane)


async def with_secrets(plan: Plan, run: Run, lane: str, records: Reader) -> Plan:
    """Add the values of a server's headers. Raises BadInput if a Secret no longer gives one, which fails the pod."""
    if plan["http"] and (http := lanes.agent(run, lane).http):
        plan["secrets"] = await header_secrets.current(http, run.ref.namespace, records)
    return plan


def _plan(run: Run, lane: str) -> Plan:
    agent, scorer = lanes.agent(run, lane), run.manifest.containers.get(lane)
    if scorer:
        return Plan(
            command=scorer.command,
            http=None,
            timeout=seconds(scorer.timeout),
            concurrency=1 if scorer.hidden_tests else _SCORERS_AT_ONCE,
            hiddenTests=bool(scorer.hidden_tests),
            tree=False,
            profileInEnv=False,
            sidecarPorts=[],
        )
    return Plan(
        command=agent.command,
        http=agent.http.plan if agent.http else None,
        timeout=seconds(agent.timeout),
        concurrency=agent.tasks_at_once,
        tree=agent.profile.tree,
        profileInto=agent.profile.into,
        collect=bool(run.manifest.scorer.hidden_tests),
        profileInEnv=agent.profile.env,
        sidecarPorts=[sidecar.port for sidecar in agent.sidecars if sidecar.port],
        stateful=[
            StatePlan(name=each.name, port=each.port or 0, resetPath=each.reset_path or "", statePath=each.state_path)
            for each in agent.stateful
        ],
        models=_model_names(run, lane),
        azure=any(model.azure for model in run.manifest.models_for("agent")),
        telemetry=agent.traced,
    )


def _model_names(run: Run, lane: str) -> list[str]:
    """Return the providers' names of the models that answer an agent's lane, in the order of the run's entries."""
    models, instead = run.manifest.models_for("agent"), lanes.models_instead(run, lane)
    named = {model.name: model.model for model in models}
    return list(dict.fromkeys(named[instead.get(model.name, model.name)] for model in models))


async def exchange(run: Run, lane: str, request: Exchange, records: Reader) -> Reply:
    deadline = asyncio.get_running_loop().time() + HEARTBEAT_SECONDS
    await secret_lookup.secrets(run, records, request["pod"])
    if lane not in lanes.wanted(run):
        return Reply(work=[], profile=None, finished=True)
    who = attempts.driver_pod(run, lane, request["pod"])
    if who is None:
        raise Stranger
    run.heard[who.pod] = run.clock.monotonic()
    with run.transaction():
        _take_results(run, who, request)
        reply = _lease(run, who, request)
    if request["results"] and (run.state.problem or execution_budget.available(run) <= 0 or not run.trials.any_open()):
        run.wake()
    # A driver that holds work must not be kept waiting: it will have results to hand in.
    idle = not request["holding"] and request["want"] > 0
    while idle and not reply["work"] and not reply.get("renew") and await run.changed(deadline):
        if lane not in lanes.wanted(run):
            return Reply(work=[], profile=None, finished=True)
        if run.trials.waiting(lane, 1):
            with run.transaction():
                reply = _lease(run, who, request)
    return reply


def _take_results(run: Run, who: DriverPod, request: Exchange) -> None:
    # Only a lease that this pod holds now can be settled, so a result sent twice, or late, is recorded once at most.
    held = {trial.lease: trial for trial in run.trials.leased(who.pod) if trial.lane == who.lane}
    results = [(held.pop(result["lease"]), result) for result in request["results"] if result["lease"] in held]
    with run.reading_ahead([trial for trial, _ in results]):
        attempts.settle(run, who, results)
    holding = set(request["holding"])
    attempts.take_back(run, [trial for name, trial in held.items() if name not in holding], lost=True)


def _lease(run: Run, who: DriverPod, request: Exchange) -> Reply:
    scoring = lanes.role(who.lane) == "scorer"
    most = int(min(request["want"], _MOST_WORK, _MOST_WORK if scoring else execution_budget.available(run)))
    paused = run.state.problem or (not scoring and hidden_tests.backlogged(run))
    trials = run.trials.waiting(who.lane, most) if most > 0 and not paused else []
    profile = run.manifest.profile_of(trials[0].profile) if trials and not scoring else None
    process = _process(run, trials[0]) if profile else 0
    goes_on = (profile, process) == (request["profile"], request.get("process", 0))
    if profile:
        # A pod serves one profile with one set of processes at a time, and changes only when it is empty.
        last = _last_task(run, who.lane, request)
        ahead = trials[0].task > last and not (goes_on and run.manifest.processes)
        trials = [] if ahead or (request["holding"] and not goes_on) else _batch(run, trials, last)
    if _has_used_sidecars(run, who.lane, request) and not (trials and goes_on):
        return Reply(work=[], profile=None, finished=False, renew=not request["holding"])
    work: list[Work] = []
    size = 0
    with run.reading_ahead(trials):
        for trial in trials:
            trial.pod, trial.attempt = who.pod, trial.attempt + 1
            work.append(_work(run, trial))
            size += len(as_text([work[-1]["input"], work[-1].get("state")]))
            size += sum(len(each["data"]) for each in work[-1].get("files", {}).values())
            if size > _REPLY_CHARACTERS:
                break
    run.trials.save(trials[: len(work)])
    if work and not scoring:
        executions = sum("check" not in each for each in work)
        run.state.executions += executions
        token_budget.line(run, "agent").executions += executions
        run.notify()
    return Reply(work=work, profile=profile if work else None, finished=False, process=process)


def _process(run: Run, trial: Trial) -> int:
    return run.manifest.process_of(trial.task, trial.repeat) if trial.phase == "final" else 0


def _batch(run: Run, trials: list[Trial], last: float) -> list[Trial]:
    """Return the first trials that the same processes may serve. A part of the held-back tasks never waits halfway."""
    first = trials[0].profile, _process(run, trials[0])
    in_step = bool(run.manifest.processes)
    return list(
        itertools.takewhile(
            lambda trial: (trial.profile, _process(run, trial)) == first and (in_step or trial.task <= last), trials
        )
    )


def _has_used_sidecars(run: Run, lane: str, request: Exchange) -> bool:
    """Whether the pod's sidecars have served a profile. Only a driver that names its process can renew them."""
    return bool(lanes.agent(run, lane).sidecars and request["profile"] and "process" in request)


def _last_task(run: Run, lane: str, request: Exchange) -> float:
    """Return the last task that an arm may take. Arms keep in step, so that a slow or changed provider affects both."""
    other = {lanes.BASELINE: lanes.CANDIDATE, lanes.CANDIDATE: lanes.BASELINE}.get(lane)
    behind = run.trials.waiting(other, 1) if other else []
    window = 2 * (request["want"] + len(request["holding"])) * run.manifest.measurement.parallelism
    return behind[0].task + window if behind else float("inf")


def _work(run: Run, trial: Trial) -> Work:
    if trial.phase == "check":
        return code_check.work(run, trial)
    task = run.task(trial.task)
    work = Work(lease=trial.lease, task=task.id, input=None, seed=run.manifest.seed_for(task.id, trial.repeat))
    if trial.answer:
        return _to_score(run, trial, task, work)
    if task.conversation:
        work["conversation"] = True
    else:
        work["input"] = task.input
    if task.workspace:
        work["files"] = task_files.of(run, task.workspace)
    if task.state is not None:
        work["state"] = task.state
    return work


def _to_score(run: Run, trial: Trial, task: Task, work: Work) -> Work:
    scorer, answer = run.scorers[trial.lane], masked_answers.answer(run, trial)
    case = scorer.case(task, answer.output, answer.transcript)
    if scorer.spec.hidden_tests:
        work["input"] = hidden_tests.case(run, trial, task, case.output)
        work["files"] = hidden_tests.workspace(run, trial, task)
    else:
        work["input"] = {"input": case.input, "expected": case.expected, "output": case.output}
    if scorer.reads_transcript(task):
        work["input"]["transcript"] = case.transcript
    return work


def reclaim(run: Run, alive: Collection[str], asked_at: float) -> None:
    """Take back the work of pods that are gone or silent. `alive` was true at `asked_at`, or later."""
    now = run.clock.monotonic()

    def lost(pod: str) -> bool:
        heard = run.heard.setdefault(pod, now)
        return now - heard > _SILENCE_SECONDS or (pod not in alive and heard < asked_at)

    if trials := [trial for trial in run.trials.leased() if trial.pod and lost(trial.pod)]:
        with run.transaction():
            attempts.take_back(run, trials, lost=True)
        run.wake()
