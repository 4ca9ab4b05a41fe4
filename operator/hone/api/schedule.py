"""ImprovementSchedule: makes runs from a template, at set times or once for each edit of the template."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hone.api import cron, names
from hone.api.base import (
    Count,
    Duration,
    Interval,
    Message,
    Model,
    Money,
    Name,
    Rule,
    Ruled,
    Status,
    Time,
    Word,
    seconds,
)
from hone.api.figures import Verdict
from hone.api.run import NAME_LENGTH, RunOutcome, RunRequest, Use

SUFFIX_LENGTH = 8
SCHEDULE_NAME_LENGTH = NAME_LENGTH - SUFFIX_LENGTH - 1
CHARGES = 50
REGRESSED = "Regressed"
BUDGET_FIXED = "the budget of a schedule's run cannot change. Raise it in the schedule's template, for the next run"
# Each with the CEL function that makes it comparable.
LIMITS = {"executions": "int", "tokens": "int", "usd": "double"}

_Marks = Annotated[dict[Word, Message], Field(max_length=64)]
_HistoryLimit = Annotated[int, Field(ge=0, le=1000)]


class TemplateMetadata(Ruled):
    labels: _Marks = {}
    """The labels of each run."""
    annotations: _Marks = {}
    """The annotations of each run."""

    rules = (
        Rule(
            " && ".join(
                f"(!has(self.{field}) || self.{field}.all(key, !key.startsWith('{names.GROUP}/')))"
                for field in ("labels", "annotations")
            ),
            f"keys under {names.GROUP}/ are Hone's to set. A run's author is named in the schedule's own annotations",
            lambda given: not any(key.startswith(f"{names.GROUP}/") for key in given.labels | given.annotations),
        ),
    )


class RunTemplate(Ruled):
    metadata: TemplateMetadata = TemplateMetadata()
    """The labels and annotations of each run. Editing them counts as an edit of the template."""
    spec: RunRequest
    """The spec of each run."""

    editable = True
    rules = (
        Rule(
            "!has(self.spec.suspend) || !self.spec.suspend",
            "a suspended run would hold up its schedule. Set suspend on the schedule instead",
            lambda template: not template.spec.suspend,
        ),
        Rule(
            "!has(self.spec.replays)",
            "replays is set by Hone alone. Remove it",
            lambda template: not template.spec.replays,
        ),
    )


class PeriodBudget(Ruled):
    period: Duration
    """The length of the period, such as 168h. It rolls: the limits hold for the runs that start in any such span."""
    executions: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """How often the agent may run."""
    tokens: Annotated[int, Field(ge=1, le=10**15)] | None = None
    """Tokens of all model calls."""
    usd: Money | None = None
    """What those calls may cost, in US dollars."""

    rules = (
        Rule(
            " || ".join(f"has(self.{name})" for name in LIMITS),
            f"set at least one of {', '.join(LIMITS)}",
            lambda budget: any(getattr(budget, name) is not None for name in LIMITS),
        ),
        Rule(
            "duration(self.period) >= duration('1m')",
            "period must be 1m or more",
            lambda budget: seconds(budget.period) >= 60,
        ),
    )


def _one_run_fits(name: str) -> Rule:
    def holds(spec: "ScheduleSpec") -> bool:
        whole, own = (getattr(each, name, None) for each in (spec.budget, spec.template.spec.budget))
        return whole is None or not spec.template.spec.budget or (own is not None and Decimal(own) <= Decimal(whole))

    run, number = "self.template.spec.budget", LIMITS[name]
    return Rule(
        f"!has(self.budget) || !has(self.budget.{name}) || !has({run})"
        f" || (has({run}.{name}) && {number}({run}.{name}) <= {number}(self.budget.{name}))",
        f"budget.{name} needs template.spec.budget.{name}, no larger than itself, which is one run's worst case",
        holds,
    )


class ScheduleSpec(Ruled):
    schedule: Annotated[str, Field(max_length=253)] | None = None
    """When to run, in a CronJob's syntax, such as "0 3 * * 1". Without it, each edit of the template makes one run."""
    time_zone: Word = "UTC"
    """The time zone of the schedule, such as Europe/Paris."""
    starting_deadline_seconds: Annotated[int, Field(ge=10, le=2**31 - 1)] | None = None
    """How late a run may start. Without it, the latest tick that was missed is made up for, however late."""
    suspend: bool = False
    """Starts no further run. One that has started goes on."""
    successful_runs_history_limit: _HistoryLimit = 3
    """How many runs that came to a conclusion are kept. One whose Proposal is still open is kept too."""
    failed_runs_history_limit: _HistoryLimit = 1
    """How many runs are kept that failed, or lacked budget or tasks."""
    budget: PeriodBudget | None = None
    """What its runs may spend together in a period. A run starts only if its whole budget fits in what is left."""
    template: RunTemplate
    """The run to make. Unlike a run's spec, it can be edited."""

    rules = (
        Rule(
            "!has(self.schedule) || !self.schedule.contains('TZ=')",
            "schedule cannot name a time zone. Set timeZone",
            lambda spec: "TZ=" not in (spec.schedule or ""),
        ),
        Rule(
            f"!has(self.schedule) || self.schedule.matches('^ *({'|'.join(cron.MACROS)}|([^ ]+ +){{4}}[^ ]+) *$')",
            cron.FORM,
        ),
        Rule(
            "has(self.schedule) || !(has(self.timeZone) || has(self.startingDeadlineSeconds))",
            "timeZone and startingDeadlineSeconds need schedule",
            lambda spec: (
                spec.schedule is not None or not spec.model_fields_set & {"time_zone", "starting_deadline_seconds"}
            ),
        ),
        *map(_one_run_fits, LIMITS),
    )

    @model_validator(mode="after")
    def _names_times(self) -> Self:
        self.cron()
        return self

    def cron(self) -> cron.Cron | None:
        return None if self.schedule is None else cron.Cron.parse(self.schedule, self.time_zone)


class Fingerprints(Model):
    template: Word
    """Of the template."""
    target: Word = ""
    """Of the target's profile."""
    agent: Word = ""
    """Of the agent, as it is deployed, with the ConfigMaps that it reads and the addresses of its models."""
    tasks: Word = ""
    """Of the tasks."""
    evidence: Word = ""
    """Of the traces, feedback, documents and yardstick."""


class Started(Model):
    """What a schedule knew as it started a run. The run carries it, in case the schedule's status is not written."""

    number: Count
    """Which of the schedule's runs it is, from 1."""
    time: Time
    """The minute in which it started. Its spend counts from then."""
    tick: Time | None = None
    """The tick that it is for."""
    inputs: Fingerprints
    """Fingerprints of what it started from."""


class LastRun(Started):
    name: Name
    """The run."""
    uid: Word
    """Its UID."""
    reserved: Use | None = None
    """Its worst case, which counts against the period's budget for as long as the run can still spend."""
    outcome: RunOutcome | Literal["deleted"] | None = None
    """How it ended."""
    reason_code: Word | None = None
    """Why it ended so."""
    proposal: Name | None = None
    """Its Proposal."""


class Skip(Model):
    time: Time
    """The tick."""
    reason_code: Word
    """Why no run was started for it, as a code in PascalCase."""
    message: Message
    """The cause and the way out, in words."""
    command: Message | None = None
    """The command that is the way out, which follows the message."""


class Charge(Use):
    time: Time
    """When the run started that spent it. Where there are many, those close in time are added up, at a later time."""


class Reference(Model):
    run: Name
    """The run. History limits and retention keep it."""
    uid: Word
    """Its UID."""
    checks: Count = 0
    """How many later runs have been compared with it. Each is held to a stricter level than the last."""


class Trend(Model):
    """How the latest evaluation compares with the reference, on the tasks that they share."""

    run: Name
    """The latest evaluation."""
    verdict: Verdict | Literal["reference", "unavailable"]
    """worse: the interval lies below zero. reference: it is the first of this agent. unavailable: nothing compares."""
    message: Message
    """The verdict in words."""
    score: float | None = None
    """The run's mean score, on all its tasks."""
    tasks: Count | None = None
    """How many tasks it shares with the reference."""
    delta: float | None = None
    """Its mean on those, minus the reference's."""
    interval: Interval | None = None
    """The interval of that difference. It holds whatever any missing scores were."""
    confidence: float | None = None
    """The interval's confidence."""
    reference: Reference | None = None
    """The run that the next evaluation is compared with."""
    regression: float | None = None
    """The difference that was last shown to be worse. It stays until a run has made up half of it."""


class ScheduleStatus(Status):
    reason_code: Word | None = None
    """Where the schedule stands, as a code in PascalCase. The Ready condition says it in words."""
    active: Name | None = None
    """The run that is unfinished. There is one at a time."""
    last_schedule_time: Time | None = None
    """The latest tick for which a run was started."""
    next_schedule_time: Time | None = None
    """The next tick."""
    last_successful_time: Time | None = None
    """When a run was last seen to come to a conclusion."""
    last_run: LastRun | None = None
    """The latest run. This outlasts the run itself."""
    last_skip: Skip | None = None
    """The latest tick that was skipped, if no run has started since."""
    spend: Use | None = None
    """What counts against the period's budget now, with the worst case of a run that can still spend."""
    charges: Annotated[list[Charge], Field(max_length=CHARGES)] = []
    """What finished runs have spent in the period, or without a budget in the last 31 days."""
    evaluation: Trend | None = None
    """For a template that is an evaluation: whether the agent has got worse."""
