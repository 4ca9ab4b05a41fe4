"""Lays out for the terminal what a dry run found."""

from hone.api.errors import clipped, count, printable
from hone.api.reports import Forecast, Outlook
from hone.cli import run_rows
from hone.cli.terminal import INDENT, row, width
from hone.present.criteria import planned
from hone.present.numbers import level


def forecast(plan: Forecast | Outlook) -> str:
    heading = f"ImprovementRun {plan.run} (dry run: nothing was run or created)"
    if isinstance(plan, Outlook):
        return "\n".join(
            [heading, *run_rows.findings(plan.findings), row("Outcome", f"{plan.outcome}. {plan.message}")]
        )
    lines = [
        heading,
        row("Tasks", _tasks(plan)),
        *_first_tasks(plan),
        *(row("Criterion", planned(each)) for each in plan.criteria),
        *_simulated(plan),
        *(_search(plan) if plan.kind == "search" else _measurement(plan)),
        *([row("", f"{plan.final_tokens:,} tokens are set aside for it.")] if plan.final_tokens else []),
        *(row("Model", f"{each}.") for each in plan.models),
        *run_rows.agent(plan.deployed_agent),
        *([row("Canary", f"{plan.canary}.")] if plan.canary else []),
        *run_rows.findings(plan.findings),
        *(run_rows.generators(plan.generators) if plan.kind == "search" else []),
    ]
    if plan.outcome:
        lines.append(row("Outcome", f"{plan.outcome}. {plan.message}"))
    return "\n".join(lines)


def _tasks(plan: Forecast) -> str:
    splits = plan.splits
    if plan.kind == "search":
        text, they = run_rows.splits(splits), "The held-back tasks"
    else:
        arms = "for the agent as it is" if plan.kind == "evaluation" else "each for the baseline and the candidate"
        text, they = f"{count(splits.holdout, 'task')}, {arms}.{run_rows.left_out(splits)}", "They"
    text += f" {they} make {count(plan.units, 'group')}." if plan.units < splits.holdout else ""
    if plan.near_copies:
        text += f" Near copies: {plan.near_copies:,}, each grouped with the task that it repeats."
    if left := plan.unusable_corrections:
        text += f" Left out: {count(left, 'correction')} with a secret, or that the agent or a scorer cannot use."
    return text


def _first_tasks(plan: Forecast) -> list[str]:
    lines: list[str] = []
    for task in plan.first_tasks:
        named = {"id": task.id, "group": task.group, "tags": " ".join(task.tags)}
        about = "".join(f", {name} {value}" for name, value in named.items() if value)
        lines.append(_line("" if lines else "As read", task.where + about))
        said = task.input.split("\n") if task.conversation else [task.input]
        lines += [_line("", f"  {'' if number else 'input':<10}{each}") for number, each in enumerate(said)]
        lines += [_line("", f"  expected  {task.expected}")] if task.expected else []
    return lines + ([row("", plan.withheld)] if plan.withheld else [])


def _simulated(plan: Forecast) -> list[str]:
    if not plan.simulated:
        return []
    plays = (
        f"A model plays the user in {count(plan.simulated, 'task')}, for up to {count(plan.max_turns or 0, 'turn')}."
    )
    return [row("User", f"{plays} Its calls are in the budget, and are not counted as the agent's cost.")]


def _line(label: str, text: str) -> str:
    """Keep a task's text on one line, so that none of it can pass for a row of the forecast."""
    return label.ljust(INDENT) + clipped(printable(text.replace("\n", "\\n")), width() - INDENT)


def _look(plan: Forecast) -> list[str]:
    tasks = "these held-back tasks" if plan.kind == "search" else "these tasks"
    return [row("Look", f"Look {plan.look:,} at {tasks}, at {level(1 - plan.level)}.")] if plan.level else []


def _spend(plan: Forecast, executions: str) -> str:
    budget = f", of a budget of {plan.budget:,}" if plan.budget else ""
    return f"Expected executions: {'none' if plan.outcome else executions}{budget}."


def _search(plan: Forecast) -> list[str]:
    gain, most = plan.detectable_gain, plan.expected_executions
    detects = (
        f"about {100 * gain:.1f} points of pass rate, four times in five"
        if gain
        else "none, with so few held-back tasks"
    )
    spend = _spend(plan, "as the generators ask" if most is None else f"at most {most:,}, plus retries")
    spend += f" {plan.final_executions:,} are set aside for the final measurement"
    spend += (
        f", and each candidate gets up to {plan.validation_tasks:,} validation tasks" if plan.validation_tasks else ""
    )
    return [*_look(plan), row("Power", f"The smallest detectable gain: {detects}."), row("Spend", f"{spend}.")]


def _measurement(plan: Forecast) -> list[str]:
    spend = _spend(plan, f"{plan.final_executions:,}, plus retries")
    if plan.chooses_repeats:
        spend += " A short pilot comes first, and if it finds the agent noisy the tasks are repeated."
    return [*_look(plan), *_power(plan), row("Spend", spend)]


def _power(plan: Forecast) -> list[str]:
    if plan.ruled_out is None or plan.margin is None:
        return []
    text = f"If no task's score changes, a drop of more than {100 * plan.ruled_out:.1f} points is ruled out."
    text += f" The margin is {100 * plan.margin:g}"
    if plan.ruled_out >= plan.margin:
        text += f", so that would be inconclusive. For no-worse it takes {plan.tasks_for_margin:,} independent tasks, "
        text += "or a wider margin"
    if gain := plan.detectable_gain:
        text += f". A gain or a loss of about {100 * gain:.1f} points shows four times in five"
    return [row("Power", f"{text}.")]
