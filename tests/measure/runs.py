"""Builds tasks, manifests and measured arms, with no store and no sandbox."""

from dataclasses import replace

import numpy as np

from hone.api.agent import Agent
from hone.api.base import TargetRef
from hone.api.budget import Budget
from hone.api.figures import Receipts
from hone.api.run import ActivationPolicy, Gates, Measurement, SplitCounts
from hone.api.tasks import Columns, ScorerSpec, SplitPercent
from hone.measure.arm import Arm, Attempt, tally
from hone.measure.comparison import Comparison
from hone.measure.figures import compute_figures
from hone.measure.manifest import ASSESSMENT, BudgetPlan, Manifest, Versions
from hone.measure.receipts import Receipt
from hone.measure.table import Tasks
from hone.measure.verdict import judge
from hone.tasks.columns import Row
from hone.tasks.drafts import column_names, drafts
from hone.tasks.near_copies import kinship
from hone.tasks.rows import format_of, read_rows
from hone.tasks.splits import NEVER, arrange
from hone.tasks.task import Task
from hone.tasks.task_table import TaskTable

DIGEST = "sha256:" + "0" * 64
_RECEIPT = Receipt(
    manifest=DIGEST, phase="final", profile=DIGEST, task="", repeat=0, attempt=1, seed=0, pod="p", image="i",
    network="enforced",
)  # fmt: skip


def read(data, name="tasks.csv", check=lambda expected: None, **columns):
    """The drafts of a file's content."""
    data, named = data.encode() if isinstance(data, str) else data, Columns(**columns)
    return list(drafts(read_rows(data, name, format_of(name), column_names(named)), name, named, None, check))


def from_rows(rows):
    return list(drafts((Row(f"row {n}", cells) for n, cells in enumerate(rows, 1)), "rows", Columns(), None, None))


def arranged(rows, percent=None, seed=0, looks=None, earlier=()):
    """The drafts as a search would split them, given the looks by key, and their counts."""
    table = TaskTable(rows)
    kin = kinship(table, earlier)
    counted = np.int32([(looks or {}).get(key, NEVER) for key in kin.keys])
    percent = percent or SplitPercent(train=40, validation=20, holdout=40)
    placed, counts = arrange(table, percent, seed, counted, 10, kin, kin.keys.mask(()))
    return list(placed.tasks()), counts


def task(name, split="holdout", **fields):
    return replace(Task(name, f"input {name}", "yes", [], split, name, name), **fields)


def tasks(number, prefix="t", **fields):
    return [task(f"{prefix}{n}", **fields) for n in range(number)]


def manifest(method="mcnemar-exact", repeats=1, confirmations=0, **gates):
    return Manifest(
        hone="0",
        versions=Versions(assessment=ASSESSMENT),
        run="run",
        run_uid="uid",
        namespace="default",
        tenant="tenant",
        target=TargetRef(name="profile", uid="uid"),
        base_digest=DIGEST,
        surfaces={},
        tasks_digest=DIGEST,
        splits=SplitCounts(**dict.fromkeys(SplitCounts.model_fields, 0)),
        agent=Agent(),
        folder=None,
        scorer=ScorerSpec(),
        pass_fail=method == "mcnemar-exact",
        method=method,
        gates=Gates(**gates),
        measurement=Measurement(repeats=repeats),
        confirmations=confirmations,
        budget=Budget(executions=1),
        plan=BudgetPlan(validation_tasks=0, reserve=0, generators=[]),
        activation=ActivationPolicy(),
    )


def receipt(task_id, score, **fields):
    return _RECEIPT.model_copy(update={"task": task_id, "score": score} | fields)


def receipts(measured, scores, latencies=None, **fields):
    """A score is a number, None, or a list of those with one for each repeat."""
    return [
        receipt(each.id, score, repeat=repeat, latency_ms=latency, **fields)
        for each, own, latency in zip(measured, scores, latencies or [None] * len(measured), strict=True)
        for repeat, score in enumerate(own if isinstance(own, list) else [own])
    ]


def arm(table, recorded):
    return tally(recorded, table)["final", DIGEST]


def scoring(table, scores):
    """An arm from a score for each task, in a row for each repeat. It is quicker than one from receipts."""
    rows = (zip(table.numbers.tolist(), map(float, row), strict=True) for row in scores)
    return Arm.of((number, repeat, Attempt(score)) for repeat, row in enumerate(rows) for number, score in row)


def of_receipts(measured, baseline, candidate, repeats=1):
    table = Tasks.of(measured)
    return Comparison(table, arm(table, baseline), arm(table, candidate), range(repeats))


def compare(baseline, candidate, measured=None, repeats=1):
    measured = measured or tasks(len(baseline))
    return of_receipts(measured, receipts(measured, baseline), receipts(measured, candidate), repeats)


def paired(wins, losses, ties=0):
    return compare([0] * wins + [1] * losses + [1] * ties, [1] * wins + [0] * losses + [1] * ties)


def figures(sealed, held):
    return compute_figures(sealed, held, held.tasks, None, 1, Receipts(digest=DIGEST, count=0))


def verdict(sealed, measured):
    held = measured.where(measured.tasks.held_back)
    return judge(sealed, held, measured.tasks, figures(sealed, held))
