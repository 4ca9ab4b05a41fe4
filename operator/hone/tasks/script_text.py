"""Puts a task's input as a person reads it, which for a conversation is not the JSON of its script."""

import re

from hone.api.masking import shown_json
from hone.tasks.conversations import Script
from hone.tasks.task import Task, UnsplitTask
from hone.wire.canonical import Json, as_text

_SPEAKER = re.compile(r"(?:^|\n)(?:User|Simulated user): ")


def readable_input(task: Task | UnsplitTask) -> Json:
    """Return a conversation as a line for each message and one for its user's instructions, and any other as it is."""
    if not task.conversation:
        return task.input
    script = Script.of(task.input)
    lines = [f"User: {as_text(shown_json(each))}" for each in script.turns]
    return "\n".join(lines + ([f"Simulated user: {script.user}"] if script.user else []))


def without_speakers(conversation: str) -> str:
    """Shorten a conversation's readable input for a narrow column."""
    return " / ".join(filter(None, _SPEAKER.split(conversation)))
