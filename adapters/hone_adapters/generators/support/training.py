"""Says what a generator may take from a training task, or from an attempt at one, to put in a profile."""

from hone.wire.canonical import Json, as_text
from hone.wire.generator import Context, Observation, TrainingTask


def answer(task: TrainingTask, context: Context) -> Json:
    """Return the right answer to the task's input, or None. A script is no input, and a call or a state no answer."""
    return task["expected"] if context.get("expectsAnswers", True) and not task.get("conversation") else None


def instructions(task: TrainingTask) -> str:
    """Return what the task tells its simulated user, which the agent must never see."""
    return task["input"].get("user", "") if task.get("conversation") else ""


def asked(task: TrainingTask, seen: Observation | None = None) -> str:
    """Return what the agent was asked. Of a conversation, that is what the user said, and never why."""
    if not task.get("conversation"):
        return as_text(task["input"])
    held = seen.get("transcript") if seen else None
    return "\n".join(map(as_text, [turn["user"] for turn in held["turns"]] if held else task["input"].get("turns", [])))


def is_exemplary(seen: Observation) -> bool:
    """Whether an attempt is fit to copy: it scored 1, and no criterion gave it 0."""
    return seen["score"] == 1 and all(mark["score"] != 0 for mark in seen.get("criteria", {}).values())
