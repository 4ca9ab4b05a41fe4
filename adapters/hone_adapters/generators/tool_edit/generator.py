"""Has a model rewrite the descriptions of tools that were called wrongly. Names and schemas stay as they are."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from hone.api.errors import quote
from hone.api.generators import EditOptions
from hone.profiles.profile import Profile
from hone.wire.canonical import as_text
from hone.wire.generator import Finding, Step
from hone.wire.transcript import tool_calls
from hone_adapters.formats import documents, in_place
from hone_adapters.generators.rewriting import prompts
from hone_adapters.generators.rewriting.cases import TrainingCase, clipped, failures, quoted, rejection
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.rewriting.rewriter import Rewriter
from hone_adapters.generators.support.keys import editing
from hone_adapters.generators.tool_edit import descriptions

_TOOLS, _FAILURES, _CALLS, _REJECTIONS = 3, 3, 6, 4
_GOAL = "Rewrite descriptions so that the agent calls the right tool, with arguments that it accepts."
_FORMS = ("DESCRIBE <tool>: <new description>", "DESCRIBE <tool>.<parameter>: <new description>")


class ToolEdit(Rewriter[EditOptions]):
    member, options_type = "toolEdit", EditOptions
    surface = "tools"
    lacking = "No key of the tools surface lists tools in JSON or YAML."

    def wanted(self, options: EditOptions, baseline: Profile, surfaces: Mapping[str, str]) -> list[str]:
        keys = options.keys or [key for key in sorted(baseline.data) if surfaces.get(key) == self.surface]
        editable = [key for key in dict.fromkeys(keys) if documents.ends(key, in_place.EDITABLE)]
        return [key for key in editable if descriptions.read({key: baseline.data[key]})]

    def suitable(self, options: EditOptions, baseline: Profile, surfaces: Mapping[str, str]) -> list[str]:
        """Return every wanted key, however long, since the model is shown single tools."""
        return self.wanted(options, baseline, surfaces)

    async def rewrite(self, options: EditOptions, climb: Climb) -> None:
        rejected: list[str] = []
        findings = climb.context.get("findings", [])
        for _ in range(options.steps):
            cases, listed = await climb.observe(options.batch), descriptions.read(climb.texts)
            definitions = {name: as_text(each.tool.definition.value) for name, each in listed.items()}
            fitting = [name for name in listed if len(definitions[name]) <= options.max_text_length]
            if not (names := _suspects(fitting, findings, cases)):
                continue
            wrong = dict.fromkeys(_record(s) for case in cases for s in _calls(case, names) if s["failed"])
            request = (
                prompts.section("The tools", (definitions[name] for name in names)),
                prompts.section("Calls that failed", list(wrong)[:_CALLS]),
                prompts.section("Failures", (quoted(case, calls=True) for case in failures(cases)[:_FAILURES])),
                prompts.section("Rejected edits, not to be repeated", rejected[-_REJECTIONS:]),
                _GOAL,
                prompts.section(f"Reply with at most {options.edits} lines, each in one of these forms", _FORMS),
            )
            shown = [listed[name] for name in names]
            if not (edits := await climb.ask(*request, read=partial(descriptions.rewritten, shown, options.edits))):
                continue
            texts = dict(climb.texts)
            for key, path, text in edits.values():
                with editing(key):
                    texts[key] = in_place.put(key, texts[key], path, text)
            said = "; ".join(f"{name} as {quote(each.text, 160)}" for name, each in edits.items())
            if why := await climb.attempt_texts(texts, f"It describes {said}."):
                rejected.append(rejection(why, edits=said))
            else:
                # The findings are of the old descriptions.
                findings = [each for each in findings if _listed_as(each["subject"], names) is None]


def _suspects(names: Collection[str], findings: Sequence[Finding], cases: Sequence[TrainingCase]) -> list[str]:
    """Name the tools that refused a call or, if none did, those that failing tasks used, perhaps wrongly."""
    blame = Counter(_listed_as(s["name"], names) for case in cases for s in _calls(case, names) if s["failed"])
    for finding in findings:
        if "tools" in finding["surfaces"] and (name := _listed_as(finding["subject"], names)):
            blame[name] += finding["count"]
    for case in () if blame else failures(cases):
        blame.update(_listed_as(step["name"], names) for step in _calls(case, names))
        if transcript := case.seen.get("transcript"):
            blame.update(filter(None, (_listed_as(call["name"], names) for call in tool_calls(transcript))))
        # A reason may name the tool that should have been called.
        reasons = [case.seen["feedback"] or "", *case.failed_criteria.values()] if transcript else []
        said = " ".join([case.seen.get("stderr", ""), *reasons, *(call["reply"] for call in case.seen["calls"])])
        blame.update(sorted(set(re.findall(r"[\w-]+", said)).intersection(names)))
    return [name for name, _ in blame.most_common(_TOOLS) if name]


def _listed_as(called: str, names: Collection[str]) -> str | None:
    """Return the listed name of a called tool, which a client may have prefixed with its MCP server's name."""
    return next((name for name in (called, called.split("__", 2)[-1]) if name in names), None)


def _calls(case: TrainingCase, names: Collection[str]) -> list[Step]:
    return [step for step in case.seen.get("steps", []) if step["kind"] == "tool" and _listed_as(step["name"], names)]


def _record(step: Step) -> str:
    return as_text({"tool": step["name"], "arguments": step["arguments"], "error": clipped(step["message"])})
