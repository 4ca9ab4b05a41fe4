"""What a generator may do: read training tasks, measure on them, and submit candidates to validation."""

import asyncio
import json
from collections.abc import Callable, Collection, Sequence

from hone.api.base import MESSAGE_LENGTH, Gate
from hone.api.candidate import CandidateSpec, CandidateStatus
from hone.api.errors import BadOption, InvalidSpec, NotFound, cut, quote
from hone.api.generators import Changes
from hone.api.masking import masked
from hone.engine.budget import generator_shares
from hone.engine.budget.token_budget import Account
from hone.engine.execution import baseline_cache, code_check, masked_answers
from hone.engine.llm import prompting
from hone.engine.llm.connections import CallFailed
from hone.engine.runtime import lanes
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.planning import unplanned
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import Amount, CandidateRecord
from hone.engine.search import catalog_fetch, message_screening, observations, rejections, validation_rounds
from hone.engine.targets import yardstick_summary
from hone.measure import criteria
from hone.measure.arm import Arm, tally
from hone.measure.comparison import Comparison
from hone.measure.receipts import Step
from hone.measure.table import Tasks
from hone.measure.usage import RESOURCES, mean_use
from hone.ports.adapters import GeneratorFailed, NoAllowance
from hone.ports.records import Reader
from hone.profiles import checks
from hone.profiles.diff import added_text
from hone.profiles.profile import Profile
from hone.tasks.task import Task
from hone.wire import generator as wire
from hone.wire import limits
from hone.wire.canonical import fingerprint

_WAIT_SECONDS = 20
_PAGE_TASKS = 2000
_NOTE_CHARACTERS = 1024
_SHOWN_CHARACTERS = 32 * limits.KIB


class Closed(Exception):
    """The search is over, or paused."""


class NotYet(Exception):
    """The answer is not ready, and the generator should ask again."""


class GeneratorApi:
    """One generator's view of a run."""

    def __init__(self, run: Run, lane: str, records: Reader) -> None:
        self._run, self._lane, self._records = run, lane, records
        self._require_open()
        self._share = next(share for share in run.manifest.plan.generators if lanes.GENERATOR + share.name == lane)

    def _require_open(self) -> None:
        if self._lane not in lanes.wanted(self._run):
            raise Closed

    async def _until(self, condition: Callable[[], bool]) -> bool:
        deadline = asyncio.get_running_loop().time() + _WAIT_SECONDS
        while not condition() and await self._run.changed(deadline):
            self._require_open()
        self._require_open()
        return condition()

    async def admit(self) -> None:
        """Hold a generator back, where a closed network is required, until a sandbox has found it closed."""
        if self._run.settings.require_network_policy and not await self._until(lambda: bool(self._run.state.images)):
            raise NotYet

    def context(self) -> wire.Context:
        run, manifest = self._run, self._run.manifest
        seen, chosen = manifest.evidence, self._share.surfaces or manifest.surfaces
        context = wire.Context(
            generator=self._share.spec.dump(),
            baseline=run.baseline.fields(),
            baseDigest=manifest.base_digest,
            surfaces={k: s for k, s in run.policy.surfaces.by_key(run.baseline.keys).items() if s in chosen},
            globs={surface: globs for surface, globs in manifest.surfaces.items() if globs and surface in chosen},
            findings=[each.sent() for each in manifest.findings],
            corrections=seen.corrections if seen else [],
            documents=len(run.documents),
            today=manifest.today,
            follows=_follows(run, chosen),
            yardstick=yardstick_summary.for_generators(manifest.yardstick),
            seed=manifest.measurement.seed,
            trainingTasks=len(manifest.train),
            expectsAnswers=manifest.scorer.expects_answers,
            criteria=[
                wire.Criterion(
                    name=each.spec.name, type=each.spec.type, margin=each.spec.margin, strict=each.spec.strict
                )
                for each in manifest.criteria
            ],
            objective=manifest.objective.metric,
            qualityMargin=manifest.objective.quality_margin,
            agentIsMetered=bool(manifest.models_for("agent")),
            models=[model.name for model in manifest.models_for("generator")],
            allowance=wire.Allowance(
                executions=self._share.executions,
                executionsPerCandidate=len(manifest.validation) * len(manifest.repeats),
                candidates=self._share.candidates,
                profileBytes=run.policy.largest(run.baseline),
            ),
        )
        if manifest.catalog and self._share.searches:
            context["catalog"] = wire.Catalog(
                spec=manifest.catalog.spec.dump(),
                program="".join(manifest.agent.command[:1]),
                variables=[variable.name for variable in manifest.agent.env],
                tree=manifest.agent.profile.tree,
            )
        return context

    def training_tasks(self, offset: int) -> wire.TaskPage:
        numbers, size = self._run.manifest.train, 0
        page: list[wire.TrainingTask] = []
        for number in numbers[max(0, offset) :][:_PAGE_TASKS]:
            line = self._run.store.task(number)
            task = Task.decode(line)
            expected = None if self._run.manifest.scorer.hidden_tests else task.expected
            page.append(wire.TrainingTask(id=task.id, input=task.input, expected=expected, tags=task.tags))
            if task.conversation:
                page[-1]["conversation"] = True
            if task.workspace and not isinstance(task.workspace, str):
                page[-1]["workspace"] = task.workspace
            if (size := size + len(line)) > 4 * limits.MIB:
                break
        end = max(0, offset) + len(page)
        return wire.TaskPage(tasks=page, next=end if end < len(numbers) else None)

    def documents(self, offset: int) -> wire.DocumentPage:
        documents, end, size = self._run.documents, offset, 0
        while end < len(documents) and size < limits.MIB:
            end, size = end + 1, size + len(documents[end]["text"])
        return wire.DocumentPage(documents=documents[offset:end], next=end if end < len(documents) else None)

    async def evaluate(self, request: wire.Evaluate) -> wire.Evaluation:
        run, changes = self._run, Changes.parse(request.get("changes", {}), "changes")
        numbers = await asyncio.to_thread(_training_numbers, run, request["tasks"])
        profile = run.baseline.apply(changes)
        if profile != run.baseline and (last := (await self._check(changes))[-1]).result != "passed":
            raise InvalidSpec(f"The changes fail the {last.name} gate. {last.message}")
        # The search may have closed while the request was read. A trial planned then would stay open for ever.
        self._require_open()
        if numbers:
            pairs = list(unplanned(run, "train", profile.digest, list(numbers.values()), [0]))
            cost = self._afford(profile, len(pairs))
            with run.transaction():
                self._claim("train", profile, len(pairs), cost)
                run.plan_trials(lanes.SEARCH, "train", profile.digest, pairs)
                if profile == run.baseline:
                    baseline_cache.reuse(run)
        if not await self._until(lambda: not run.trials.any_open("train", profile.digest)):
            return wire.Evaluation(done=False, results=[])
        last_of = await asyncio.to_thread(
            lambda: {each.task: each for each in run.receipts("train", profile.digest) if each.task in numbers}
        )
        answers = [
            (last_of[task], masked_answers.for_generator(run, numbers[task], last_of[task]))
            for task in request["tasks"]
        ]
        results = await asyncio.to_thread(lambda: [observations.of(run, *each) for each in answers])
        return wire.Evaluation(done=True, results=results)

    async def submit(self, request: wire.Submit) -> wire.Submitted:
        run, changes = self._run, Changes.parse(request["changes"], "changes")
        gates, profile = await self._check(changes), run.baseline.apply(changes)
        if gates[-1].result == "passed" and (rejected := rejections.gate(run, profile.digest)):
            gates.append(rejected)
        elif code_check.applies(run, profile, gates):
            gates = code_check.joined(gates, await self._own_check(profile))
        record = run.candidate(profile.digest)
        # A malformed change can share its digest with a sound one, and must not shut that out.
        if record is None or (record.status.gates[0].result != "passed" and gates[0].result == "passed"):
            record = self._record(request, changes, profile, gates)
            fresh = len(run.manifest.validation) * len(run.manifest.repeats)
            fresh -= run.trials.count("validation", profile.digest)
            cost = self._afford(profile, fresh) if record.status.stage == "measuring" else None
            with run.transaction() as state:
                if state.generators[self._share.name].candidates >= self._share.candidates:
                    raise NoAllowance(f"This generator may submit {self._share.candidates} candidates.")
                state.generators[self._share.name].candidates += 1
                if cost is not None:
                    self._claim("validation", profile, fresh, cost)
                    state.generators[self._share.name].unspent += fresh
                    validation_rounds.extend(run, record, run.manifest.validation_rounds[0])
                run.put_candidate(record)
            run.wake()
        reason = record.status.reason
        # The other gates speak only of what the generator sent.
        if run.trials.count("check", record.digest):
            reason = await asyncio.to_thread(message_screening.screened, run, reason)
        return wire.Submitted(digest=record.digest, accepted=record.status.stage == "measuring", reason=reason)

    async def validation_scores(self, digest: str) -> wire.ValidationScores:
        run, base = self._run, self._run.manifest.base_digest
        record = run.candidate(digest)
        if record is None or record.status.stage != "measuring":
            raise NotFound(f"{quote(digest, 71)} is not the digest of an accepted candidate.")
        if record.tasks < len(run.manifest.validation):
            self._require_open()
            with run.transaction():
                validation_rounds.extend(run, record, len(run.manifest.validation))
        if not await self._until(lambda: not any(run.trials.any_open("validation", each) for each in (base, digest))):
            return wire.ValidationScores(done=False, baseline=[], candidate=[], usage={}, baselineUsage={})
        return await in_thread(run, _validation_scores, run, digest)

    async def ask(self, request: wire.Ask) -> wire.Answer | None:
        """Ask the generators' model. Return its answer, or None while it is still answering."""
        run, key = self._run, fingerprint(self._share.name, request.get("turn", 0), request["messages"])
        if not run.store.document("answer", key):
            asked = run.spawn(self._ask(request, key), key)
            await asyncio.wait([asked], timeout=_WAIT_SECONDS)
            self._require_open()
        recorded = json.loads(run.store.document("answer", key) or "null")
        if recorded and "error" in recorded:
            # A refusal is told once, and not remembered: with a higher budget, the same question may be asked.
            with run.transaction():
                run.store.delete_document("answer", key)
            raise (NoAllowance if recorded["budget"] else GeneratorFailed)(recorded["error"])
        answer: wire.Answer | None = recorded
        return answer

    async def _ask(self, request: wire.Ask, key: str) -> None:
        run, name, out_of_budget, reason = self._run, self._share.name, False, None
        try:
            call = await prompting.question(
                run, self._records, Account("generator", name), request["messages"], int(key[:7], 16)
            )
            recorded: object = await prompting.answer(call)
        except CallFailed as failure:
            out_of_budget, reason = failure.trouble == "budget", failure.reason
            recorded = {"error": str(failure), "budget": out_of_budget}
        with run.transaction() as state:
            state.generators[name].refused |= out_of_budget
            state.generators[name].reason = reason
            run.store.put_document("answer", key, json.dumps(recorded))

    async def fetch(self, request: wire.Fetch) -> wire.Fetched | None:
        """Fetch from the catalog. Return the answer, or None while the endpoint is still answering."""
        self._require_searching()
        fetched = await catalog_fetch.fetch(self._run, request, self._records, _WAIT_SECONDS)
        self._require_open()
        return fetched

    def note(self, request: wire.Notes) -> None:
        self._require_searching()
        notes = [cut(masked(each), _NOTE_CHARACTERS) for each in request["notes"][: limits.NOTES]]
        with self._run.transaction() as state:
            state.generators[self._share.name].notes = notes

    def _require_searching(self) -> None:
        # Any other generator has seen training tasks, which a request could carry out.
        if not (self._share.searches and self._run.manifest.catalog):
            raise BadOption("Only the generator that searches the run's catalog may do that.")

    def finish(self, request: wire.Finish | None = None) -> None:
        error = cut(masked(request.get("error", "")), MESSAGE_LENGTH) if request else None
        with self._run.transaction() as state:
            generator = state.generators[self._share.name]
            generator.finished, generator.failure = True, error or None
            generator.reason = (generator.reason or "GeneratorFailed") if error else None
        self._run.wake()

    async def _check(self, changes: Changes) -> list[Gate]:
        gates = await asyncio.to_thread(checks.check, self._run.baseline, changes, self._run.policy)
        self._require_open()
        return gates

    async def _own_check(self, profile: Profile) -> Gate:
        """Run gates.check on a profile, once. It goes on if the generator hangs up and asks again."""
        run = self._run
        if not run.trials.count("check", profile.digest):
            with run.transaction() as state:
                generator = state.generators[self._share.name]
                if max(generator.checks, generator.candidates) >= self._share.candidates:
                    raise NoAllowance(f"This generator may submit {self._share.candidates} candidates.")
                generator.checks += 1
                code_check.plan(run, profile)
        await self._until(lambda: bool(code_check.outcome(run, profile.digest)))
        if (checked := code_check.outcome(run, profile.digest)) is None:
            raise NotYet
        return checked

    def _afford(self, profile: Profile, fresh: int) -> Amount:
        """Check that the share covers so many executions, and return their likely cost. Raises NoAllowance."""
        run, share = self._run, self._share
        spent = run.state.generators[share.name].executions
        if share.executions is not None and spent + fresh > share.executions:
            raise NoAllowance(
                f"That takes {fresh:,} executions, and this generator has {share.executions - spent:,} left."
            )
        cost = generator_shares.expected(run, profile, fresh)
        if fresh:
            generator_shares.require(run, share.name, measuring=cost)
        return cost

    def _claim(self, phase: Step, profile: Profile, fresh: int, cost: Amount) -> None:
        """Take so many executions from the share."""
        run, generator = self._run, self._run.state.generators[self._share.name]
        generator.executions += fresh
        generator.promised += cost
        if not run.trials.count(phase, profile.digest):
            run.store.put_blob(profile.encode())
        if profile != run.baseline and not run.store.document("payer", profile.digest):
            run.store.put_document("payer", profile.digest, self._share.name)

    def _record(self, request: wire.Submit, changes: Changes, profile: Profile, gates: list[Gate]) -> CandidateRecord:
        run, last = self._run, gates[-1]
        room = _SHOWN_CHARACTERS // max(1, len(changes.set))
        # The seed may not have been submitted yet.
        parent, seed = request.get("parent"), run.manifest.follows and run.manifest.follows.seed
        return CandidateRecord(
            digest=profile.digest,
            spec=CandidateSpec(
                run=run.ref.name,
                base_digest=run.manifest.base_digest,
                changes=Changes(
                    set={k[:253]: cut(masked(text), room) for k, text in changes.set.items()}, remove=changes.remove
                ),
                generator=self._share.name,
                rationale=cut(masked(request.get("rationale", "")), MESSAGE_LENGTH),
                parent=parent if parent and (parent == seed or run.candidate(parent)) else None,
            ),
            status=CandidateStatus(
                digest=profile.digest,
                stage="measuring" if last.result == "passed" else "stopped",
                surfaces=sorted(set(run.policy.surfaces.by_key(run.baseline.changed_keys(profile)).values())),
                gates=gates,
                reason="" if last.result == "passed" else stopped_by(last),
            ),
            changed_bytes=sum(map(len, added_text(run.baseline, profile).values())),
        )


def _training_numbers(run: Run, ids: Sequence[str]) -> dict[str, int]:
    numbers = {}
    for name in ids:
        if (place := run.training_ids.find(name)) is None:
            raise NotFound(f"{quote(name)} is not the id of a training task.")
        numbers[name] = run.manifest.train[place]
    return numbers


def _validation_scores(run: Run, digest: str) -> wire.ValidationScores:
    tasks, repeats = Tasks.of(run.tasks(run.manifest.validation)), run.manifest.repeats
    before, after = (
        tally(run.receipts("validation", each), tasks)["validation", each]
        for each in (run.manifest.base_digest, digest)
    )

    def scores(arm: Arm) -> list[float | None]:
        means, complete = arm.mean(tasks, repeats, 0.0).tolist(), arm.complete(tasks, repeats).tolist()
        return [mean if known else None for mean, known in zip(means, complete, strict=True)]

    def use(arm: Arm) -> dict[str, float | None]:
        return {resource: mean_use(arm, tasks, repeats, resource) for resource in RESOURCES}

    result = wire.ValidationScores(
        done=True, baseline=scores(before), candidate=scores(after), usage=use(after), baselineUsage=use(before)
    )
    against = criteria.objection(run.manifest, Comparison(tasks, before, after, repeats))
    return result | {"blocked": against.message} if against else result


def _follows(run: Run, chosen: Collection[str]) -> wire.Follows | None:
    if (following := run.manifest.follows) is None or following.seed is None:
        return None
    changes = following.changes
    by_key = run.policy.surfaces.by_key(run.baseline.apply(changes).keys)
    return wire.Follows(
        proposal=following.proposal,
        digest=following.seed,
        changes={"set": changes.set, "remove": changes.remove},
        surfaces={key: surface for key, surface in by_key.items() if surface in chosen},
    )


def stopped_by(gate: Gate) -> str:
    return cut(f"Stopped at the {gate.name} gate: {gate.message}", MESSAGE_LENGTH)
