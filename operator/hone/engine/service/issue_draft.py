"""The draft of an issue about a run. It is built from numbers, enum values and Hone's own words, and nothing else."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import hone
from hone.api.errors import BadInput, BadOption, NotFound, PastLimit, count, quote
from hone.api.feedback import Feedback, FeedbackEvent
from hone.api.findings import REVIEW_RULE
from hone.api.issue_report import CITED, Opinion, Owner, Worth
from hone.api.names import Object
from hone.api.run import RunRequest
from hone.engine.proof.safe_words import FAILURES, built_in, kept
from hone.engine.service import issue_triage
from hone.engine.service.issue_triage import RunFacts
from hone.observe.rules import RULES

OWNERS: dict[Owner, str] = {
    "agent": "the agent",
    "provider": "the model's provider",
    "skill": "a skill",
    "hone": "Hone",
    "setup": "whoever set up the run",
    "nobody": "nobody",
    "unknown": "not known",
}
WORTH: dict[Worth, str] = {"yes": "yes", "no": "no", "not-yet": "not yet"}
_CHECKS = ("store", "proposal", "tasks", "diff", "receipts", "scores", "figures", "gates")


def spec_of(run: Object) -> RunRequest | None:
    with contextlib.suppress(BadInput):
        return RunRequest.parse(run["spec"], "spec")
    return None


def target_of(spec: RunRequest | None) -> str:
    if spec is None or spec.target is None:
        raise BadOption("This run has no valid target, so it has no feedback to cite. Leave out --feedback.")
    return spec.target.config_map_ref.name


def cited(public: Iterable[FeedbackEvent], ids: Sequence[str]) -> list[Feedback]:
    """Return the feedback that an issue cites. Private feedback is never read, so its ids are refused as unknown."""
    if len(ids) > CITED:
        raise PastLimit(f"A report cites at most {CITED} pieces of feedback. Name fewer.")
    found = {event.id: event.feedback for event in public if event.feedback and event.id in ids}
    if absent := [each for each in ids if each not in found]:
        raise NotFound(
            f"{quote(absent[0], 64)} is not public feedback of this run's target. A report refuses private evidence, "
            "and what was retracted. To list what it can cite:",
            "hone feedback list TARGET",
        )
    return list(found.values())


def facts(run_facts: RunFacts) -> str:
    return "\n".join(f"- {name}: {value}" for name, value in _facts(run_facts) if value)


def _facts(run_facts: RunFacts) -> Iterator[tuple[str, str | None]]:
    spec, status, spend = run_facts.spec, run_facts.status, run_facts.status.spend
    yield "Outcome", status.outcome or f"none yet, in the phase {status.phase or 'queued'}"
    if spec and spec.agent and not spec.read_only:
        yield "Agent", "an HTTP server" if spec.agent.http else "a command"
        yield "Scorer", kept(spec.scorer.type, built_in("scorers"))
        yield "Objective", spec.objective.metric
        yield (
            "Executions",
            f"{spend.executions:,} started, {status.progress.done:,} of {status.progress.planned:,} done",
        )
    yield "Models", "; ".join(f"one for {', '.join(each.roles)}" for each in (spec.models if spec else ()))
    yield "Tokens", None if spend.tokens is None else f"{spend.tokens:,}"
    if splits := status.splits:
        yield "Tasks", f"{splits.train:,} train, {splits.validation:,} validation, {splits.holdout:,} held back"
    yield "Failed executions", ", ".join(f"{each.count:,} {kept(each.kind, FAILURES)}" for each in status.failures)
    for each in status.generators:
        if each.state != "skipped":
            kind = kept(each.type, built_in("generators"))
            yield "Generator", f"{kind}, {each.state}, with {count(each.candidates, 'candidate')}"
    yield "Coverage of the evidence", status.coverage or "no evidence was named"
    for finding in status.findings:
        yield "Finding", f"{kept(finding.rule, {*RULES, REVIEW_RULE})}, {finding.often}"
    if run_facts.verification:
        failed = [kept(check.name, _CHECKS) for check in run_facts.verification.checks if not check.passed]
        yield "Its Proposal", f"fails the check {failed[0]}" if failed else "verifies"
    for said in run_facts.feedback:
        score = "no score" if said.score is None else f"a score of {said.score:g}"
        yield "Feedback", score + ("" if said.corrected is None else ", with a corrected answer")


def written(run_facts: RunFacts, opinion: Opinion | None, *, local: bool) -> str:
    found = issue_triage.signs(run_facts)
    first, second = found[0], []
    if opinion and opinion.owner and opinion.worth_filing:
        second = [
            f"A model that was shown only the facts below answered: owner {OWNERS[opinion.owner]}; "
            f"worth filing {WORTH[opinion.worth_filing]}. That is an opinion, and not evidence."
        ]
    blocks = [
        f"# {first.title}",
        "<!-- A draft by `hone report`, which has sent nothing. Read it, and add only what you may publish. -->",
        f"**Likely owner:** {OWNERS[first.owner]}. **Worth filing:** {WORTH[first.worth]}.",
        *second,
        "## What was seen",
        "\n".join(f"- {each.title} (likely owner: {OWNERS[each.owner]})." for each in found),
        "## The run",
        f"- Hone: {hone.__version__}, {'with --local' if local else 'on a cluster'}\n{facts(run_facts)}",
        "## What is missing",
        "Names, tasks, outputs, messages and paths are left out on purpose.",
        "\n".join(f"- [ ] {each}" for each in issue_triage.missing(run_facts, found)),
    ]
    return "\n\n".join(blocks) + "\n"
