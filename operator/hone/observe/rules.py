"""The rules of diagnosis: how often something must happen to be a finding, and which surface could mend it."""

from typing import NamedTuple


class Rule(NamedTuple):
    least: int
    weight: int
    """How much it matters: 3 stops the work, 2 spoils it, 1 slows it. Findings are ranked by count times weight."""
    surfaces: tuple[str, ...]
    pattern: str
    advice: str


_INSTRUCTIONS = ("prompt", "skills")
_FACTS = ("knowledge", "memory")
_CAPABILITY = ("tools", "mcp", "subagents")
_COORDINATION = ("profile", "hooks")

RULES = {
    "stuck": Rule(
        3, 2, _INSTRUCTIONS,
        "The same call of {subject} failed again and again, with nothing changed in between",
        "It does not act on the error. Tell it what to do when this call fails.",
    ),
    "loop": Rule(
        4, 1, _INSTRUCTIONS,
        "{subject} was called over and over with the same arguments and the same result",
        "It does not use what it was given. Tell it when to stop.",
    ),
    "declined": Rule(
        2, 2, _INSTRUCTIONS,
        "People refused calls of {subject}",
        "It tries what its users do not want. State that limit in its instructions.",
    ),
    "interrupted": Rule(
        3, 1, _INSTRUCTIONS,
        "People interrupted the agent",
        "It sets off in a direction that they do not want. Look for what those turns share.",
    ),
    "edit-refused": Rule(
        3, 1, _INSTRUCTIONS,
        "Calls of {subject} were refused because the file was not as the agent thought",
        "It edits without reading. Tell it to read a file just before it changes it.",
    ),
    "edit-churn": Rule(
        5, 1, _INSTRUCTIONS,
        "It rewrote its own edits of {subject}, having learnt nothing in between",
        "It edits before it has a plan. Tell it to settle the change first.",
    ),
    "feedback-instructions": Rule(
        2, 2, _INSTRUCTIONS,
        "Feedback says that instructions were not followed",
        "Make the instruction explicit, or move it into a skill.",
    ),
    "empty-retrieval": Rule(
        2, 2, _FACTS,
        "{subject} retrieved nothing",
        "It was asked what its knowledge does not cover. Add passages on those questions.",
    ),
    "feedback-facts": Rule(
        1, 2, _FACTS,
        "Feedback says that facts were missing, stale or made up",
        "Add or refresh the facts that it answers from.",
    ),
    "corrected-answers": Rule(
        1, 2, ("memory", "knowledge", "prompt"),
        "People corrected its answers",
        "It lacks what they know. Keep such cases as examples or lessons.",
    ),
    "missing-tool": Rule(
        1, 3, _CAPABILITY,
        "It called {subject}, which does not exist",
        "It needs a capability that it lacks. Add the tool, or stop advertising it.",
    ),
    "missing-command": Rule(
        2, 2, (*_CAPABILITY, "prompt"),
        "It ran the command {subject}, which is not installed",
        "It needs a capability that it lacks. Install the command, or name the one to use.",
    ),
    "missing-skill": Rule(
        1, 3, ("skills",),
        "It asked for the skill {subject}, which does not exist",
        "Add the skill, or mend the text that names it.",
    ),
    "missing-subagent": Rule(
        1, 3, ("subagents", "prompt"),
        "It asked for the subagent {subject}, which does not exist",
        "Add the subagent, or mend the text that names it.",
    ),
    "bad-arguments": Rule(
        2, 2, ("tools", "mcp", "prompt"),
        "{subject} was called with arguments that it refuses",
        "Its description or schema does not say how to call it. Rewrite that.",
    ),
    "failing-tool": Rule(
        3, 2, ("tools", "mcp"),
        "{subject} failed",
        "The agent lacks what this tool should give it. Mend it, replace it or take it out.",
    ),
    "failing-skill": Rule(2, 2, ("skills",), "The skill {subject} failed", "Mend the skill, or take it out."),
    "failing-subagent": Rule(
        2, 2, ("subagents",), "The subagent {subject} failed", "Mend its instructions or its tools, or take it out."
    ),
    "failing-step": Rule(
        2, 2, ("subagents", "code"),
        "The step {subject} failed",
        "The error began in this step, and in none below it. Mend the step.",
    ),
    "missing-examples": Rule(
        1, 1, ("subagents", "memory"),
        "{subject} had no example of its own for a request, and fell back on shared ones",
        "Labels are needed there. Label those requests, and add them as its examples.",
    ),
    "oversized-output": Rule(
        3, 1, ("tools", "mcp"),
        "{subject} showed the model more than 50 KB at once",
        "That crowds out the task. Give the tool a limit or a filter, and describe it.",
    ),
    "feedback-capability": Rule(
        1, 2, _CAPABILITY,
        "Feedback says that the agent could not do what was asked",
        "It needs a capability that it lacks. Add a tool for it.",
    ),
    "permission": Rule(
        1, 3, _COORDINATION,
        "Calls of {subject} were refused by the permission settings",
        "The settings and the work disagree. Allow the call, or tell the agent that it is not allowed.",
    ),
    "hook-blocked": Rule(
        3, 1, ("hooks", "prompt", "profile"),
        "A hook blocked calls of {subject}",
        "If the hook is right, tell the agent its rule; if not, narrow its matcher.",
    ),
    "hook-error": Rule(
        1, 2, ("hooks", "profile"),
        "The hook {subject} failed",
        "It does not do its job, and the agent goes on without it. Mend its command, or take it out.",
    ),
    "feedback-permissions": Rule(
        1, 2, _COORDINATION,
        "Feedback complains of what the agent was or was not allowed to do",
        "Change its permissions, or guard the action with a hook.",
    ),
    "crash": Rule(
        1, 3, ("code",),
        "{subject} raised an exception that only a defect gives",
        "No instruction mends that. Patch the code.",
    ),
    "feedback-defect": Rule(1, 2, ("code",), "Feedback reports a crash or a bug", "Patch the code."),
    "low-scores": Rule(
        3, 1, (),
        "People rated answers as bad, and named no cause",
        "That points at no surface. Collect comments or corrected answers with the scores.",
    ),
    "provider-error": Rule(
        2, 1, (),
        "The model's provider returned errors",
        "No change to a profile mends that. Check the endpoint, the key and the quota.",
    ),
}  # fmt: skip
