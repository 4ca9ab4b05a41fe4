"""Reads a run's tasks and receipts into the columns that the statistics work on."""

from hone.engine.runtime.run import Run
from hone.measure.arm import Arms, tally
from hone.measure.receipts import Step
from hone.measure.table import Tasks


def measurements(run: Run, phase: Step | None = None) -> tuple[Tasks, Arms]:
    """Read the arms of one phase, or of all, with the tasks: for validation only its own. Call it in a thread."""
    tasks = Tasks.of(run.tasks(run.manifest.validation if phase == "validation" else None))
    return tasks, tally(run.receipts(phase), tasks)
