"""Converts promptfoo's test cases into tasks for the scorer `assertions`.

A test that loses an assertion is named, and its task is tagged. One that would test something else is left out.
"""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from jinja2 import StrictUndefined

from hone.api.errors import Malformed, PastLimit, quote
from hone.app.files.promptfoo import agent, case_files, criteria
from hone.app.files.promptfoo.criteria import Part, Parts
from hone.app.files.promptfoo.source import FILE, Source, Unconvertible, listed, mapping
from hone.wire import limits
from hone.wire.canonical import Json, as_text

PARTIAL = "partial"
_CONVERTED = {"description", "vars", "assert", "options", "threshold", "metadata"}
# These change no test's result. The provider here is the one that grades.
_HARMLESS_OPTIONS = {"disableVarExpansion", "disableDefaultAsserts", "runSerially", "repeat", "provider"}
_MEDIA = re.compile(r"\.(?:pdf|png|jpe?g|gif|bmp|webp|svg|mp[34]|webm|ogg|wav|m4a|mov|avi|flac)$", re.IGNORECASE)
_NESTING = 5


@dataclass(frozen=True)
class Cases:
    source: Source
    check: Callable[[Json], None]
    """Raises ValueError for assertions that the scorer cannot test."""
    shown: Collection[str]
    """The variables that the prompts use. Others often hold the answer, so the agent does not get them."""

    def tasks(self) -> tuple[list[dict[str, Json]], list[Parts]]:
        """Return the tasks, and what criteria could test in each."""
        try:
            default = mapping(self.source.inlined(self.source.config.get("defaultTest")), "it")
        except Unconvertible as cause:
            raise Malformed(f"defaultTest applies to every test, but {cause}. Write it out.") from None
        tasks: list[dict[str, Json]] = []
        parts: list[Parts] = []
        for where, case in case_files.cases(self.source):
            with self.source.leaving_out(where):
                for task, own in self._converted(where, mapping(case, "it"), default):
                    if len(tasks) == limits.TASKS:
                        raise PastLimit(f"{where} is past the limit of {limits.TASKS:,} tasks a run. Use a sample.")
                    tasks.append({"id": f"test-{len(tasks) + 1}"} | task)
                    parts.append(own)
        return tasks, parts

    def _converted(
        self, where: str, own: dict[str, Json], default: dict[str, Json]
    ) -> Iterator[tuple[dict[str, Json], Parts]]:
        case = default | own
        for name in ("vars", "options", "metadata"):
            case[name] = self._mapping(default, name) | self._mapping(own, name)
        options = case["options"]
        if unknown := sorted(case.keys() - _CONVERTED | options.keys() - _HARMLESS_OPTIONS):
            raise Unconvertible(f"its {quote(unknown[0])} has no counterpart, and without it the test would be another")
        inherited = [] if options.get("disableDefaultAsserts") else listed(default.get("assert"))
        asserted = written = [*inherited, *listed(own.get("assert"))]
        if case.get("threshold") is not None:
            asserted = [{"type": "assert-set", "threshold": case["threshold"], "assert": asserted}]
        for variables in self._combinations(case["vars"], expand=not options.get("disableVarExpansion")):
            kept, lost = self._sorted(where, asserted, variables)
            if not kept:
                continue
            task = {"input": {name: value for name, value in variables.items() if name in self.shown}, "expected": kept}
            more = {
                "tags": [*_tags(case["metadata"]), *([PARTIAL] if lost else [])],
                "from": where,
                "description": case.get("description"),
                "unconverted": lost,
            }
            parts: Parts = {}
            for number, given in enumerate(written, 1):
                self._add_parts(parts, where, given, variables, place=number if number <= len(inherited) else 0)
            yield task | {name: value for name, value in more.items() if value}, parts

    def _add_parts(self, parts: Parts, where: str, given: Json, variables: dict[str, Json], *, place: int) -> None:
        """Add an assertion, and any in it, to the criteria that it belongs to. A default one has a `place`, from 1."""
        # `_sorted` has named those that cannot be read.
        with contextlib.suppress(Unconvertible):
            written = mapping(self.source.inlined(given), "an assertion")
            if written.get("metric") or place or "trajectory:" in str(written.get("type")):
                self._add_part(parts, where, written, variables, place=place)
            for member in listed(written.get("assert")):
                self._add_parts(parts, where, member, variables, place=0)

    def _add_part(
        self, parts: Parts, where: str, written: dict[str, Json], variables: dict[str, Json], *, place: int
    ) -> None:
        counts = written.get("weight") != 0
        try:
            assertion = criteria.unweighted(self._assertion(written, variables))
            if calls := criteria.of_calls(assertion):
                parts |= calls if counts or written.get("metric") else {}
                return
            self.check([assertion])
        except (Unconvertible, ValueError) as cause:
            # `_sorted` names the others.
            if written.get("metric") and not counts:
                self.source.note(
                    where, f"Its metric {quote(written['metric'])} loses an assertion: {str(cause).removesuffix('.')}."
                )
            return
        if metric := written.get("metric"):
            parts.setdefault(Part("metric", _filled(as_text(metric), variables)), []).append(assertion)
        elif place and counts:
            value = written.get("value")
            label = f"{written['type']} {value}" if isinstance(value, str | int | float) else str(written["type"])
            parts.setdefault(Part("default", label, place=place), []).append(assertion)

    def _mapping(self, case: dict[str, Json], name: str) -> dict[str, Json]:
        value = case.get(name)
        if name == "vars" and isinstance(value, str | list):
            files = (path for each in listed(value) for path in self.source.files(as_text(each)))
            return {k: v for path in files for k, v in mapping(self.source.data(path), path.name).items()}
        return mapping(value, f"its {name}")

    def _combinations(self, given: dict[str, Json], *, expand: bool) -> Iterator[dict[str, Json]]:
        """A list of texts, or a pattern of files, makes one test of each."""
        choices = []
        for value in given.values():
            several = expand and isinstance(value, list) and value and isinstance(value[0], str)
            choices.append([each for member in (value if several else [value]) for each in self._values(member)])
        for values in itertools.product(*choices):
            yield _resolved(dict(zip(given, values, strict=True)))

    def _values(self, value: Json) -> list[Json]:
        if not isinstance(value, str):
            return [value]
        if value.startswith("package:") or (value.startswith(FILE) and _MEDIA.search(value)):
            raise Unconvertible(f"its variable {quote(value)} is not text")
        if not value.startswith(FILE):
            return [value.removesuffix("\n")]
        return [
            json.dumps(self.source.data(path), ensure_ascii=False, separators=(",", ":"))
            if path.suffix in (".yaml", ".yml")
            else self.source.text(path).strip()
            for path in self.source.files(value)
        ]

    def _sorted(self, where: str, asserted: list[Json], variables: dict[str, Json]) -> tuple[list[Json], list[Json]]:
        """The assertions that Hone can test, converted, and the others as they were."""
        kept, lost, causes = [], [], []
        for given in asserted:
            try:
                assertion = self._assertion(given, variables)
                # One with no weight fails no answer.
                if assertion.get("weight") != 0:
                    self.check([assertion])
                    kept.append(assertion)
            except (Unconvertible, ValueError) as cause:
                lost.append(given)
                causes.append(str(cause).removesuffix("."))
        for each in causes:
            fate = f"Kept with fewer assertions, and tagged {PARTIAL}" if kept else "Left out"
            self.source.note(where, f"{fate}: {each}.")
        if not kept and not causes:
            raise Unconvertible("it asserts nothing, so every answer would pass")
        return kept, lost

    def _assertion(self, given: Json, variables: dict[str, Json]) -> dict[str, Json]:
        assertion = mapping(self.source.inlined(given), "an assertion")
        assertion = {name: value for name, value in assertion.items() if name not in ("metric", "provider")}
        if assertion.get("type") in ("javascript", "python", "ruby"):
            return assertion
        if "assert" in assertion:
            assertion["assert"] = [self._assertion(each, variables) for each in listed(assertion["assert"])]
        if isinstance(value := assertion.get("value"), list):
            assertion["value"] = [self._value(each, variables) for each in value]
        elif value is not None:
            assertion["value"] = self._value(value, variables)
        return assertion

    def _value(self, value: Json, variables: dict[str, Json]) -> Json:
        if not isinstance(value, str) or value.startswith(FILE):
            return self.source.inlined(value)
        if value.startswith("package:"):
            raise Unconvertible(f"{quote(value)} is code, which Hone does not run")
        if not agent.has_logic(value) and set(agent.PLACEHOLDER.findall(value)) <= variables.keys():
            return agent.filled(value, variables)
        try:
            return agent.templates(undefined=StrictUndefined).from_string(value).render(variables)
        except Exception as error:  # A template can raise whatever its expressions do.
            raise Unconvertible(f"the template {quote(value)} cannot be filled in: {quote(error, 120)}") from None


def _filled(name: str, variables: dict[str, Json]) -> str:
    """Fill in a metric's name. As in promptfoo, one that cannot be filled in stays as it is."""
    try:
        return str(agent.filled(name, variables))
    except Exception:  # A template can raise whatever its expressions do.
        return name


def _resolved(variables: dict[str, Json]) -> dict[str, Json]:
    """Fill in the variables that other variables name."""

    def named(found: re.Match[str]) -> str:
        return agent.as_text(variables[found[1]]) if found[1] in variables else found[0]

    for _ in range(_NESTING):
        variables = {k: agent.PLACEHOLDER.sub(named, v) if isinstance(v, str) else v for k, v in variables.items()}
        if any(isinstance(value, str) and len(value) > limits.VALUE_BYTES for value in variables.values()):
            raise Unconvertible("a variable is past the limit of 1 MiB")
    return variables


def _tags(metadata: dict[str, Json]) -> Iterator[str]:
    for name, values in metadata.items():
        for value in listed(values):
            if isinstance(value, str | int) and len(word := as_text(value).strip()) <= 40:
                yield re.sub(r"[\s,;|]+", "-", word if name == "tags" else f"{name}={word}")
