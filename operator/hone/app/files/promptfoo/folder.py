"""Lays out a converted promptfoo configuration as the files of a run."""

import json
import math
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import yaml

from hone.api import names
from hone.api.errors import BadTask, count
from hone.app.files.promptfoo import criteria, prompts, provider
from hone.app.files.promptfoo.cases import Cases
from hone.app.files.promptfoo.provider import Provider
from hone.app.files.promptfoo.source import Source
from hone.wire.canonical import Json

NOTES, SECRET = "not-converted.txt", "secret.yaml"
_CONVERTED = {"prompts", "providers", "targets", "tests", "defaultTest"}
# These say how results are shown, or hold what a $ref names.
_HARMLESS = {"$schema", "description", "tags", "metadata", "sharing", "outputPath", "writeLatestResults"}
_HARMLESS |= {"assertionTemplates", "definitions"}
_RUN = """\
# Converted from promptfoo. docs/reference/improvementrun.md describes every field.
apiVersion: hone.dev/v1alpha1
kind: ImprovementRun
metadata:
  name: prompt
spec:
  target:
    configMapRef: {{name: prompt-profile}}   # profile.yaml
  agent:
    image: localhost/hone-prompt:dev       # built from Dockerfile; ignored with --local
    command: [python3, agent.py, {api}]
{models}  tasks:
    sources:
      - file: tasks.jsonl
  scorer: {scorer}
{criteria}\
  generators: []                           # measure the prompt as it is; remove this line to look for a better one
{compare}  budget: {{executions: {executions}}}
"""
_MODELS = """\
  models:
    - name: {model}
      secretRef: {{name: model}}             # secret.yaml
      roles: [{roles}]
      api: {api}
"""
_CRITERIA = "  criteria:                                # each can block a change that lowers it\n"
_COMPARE = """\
  # To compare it with another of your prompts, put this in place of generators:
  # compare: {configMapRef: {name: prompt-profile-2}}
"""
_DOCKERFILE = """\
FROM python:3.12-slim
RUN pip install --no-cache-dir jinja2
WORKDIR /app
COPY agent.py .
USER 65532:65532
"""
_EXECUTIONS_A_TASK = 20


class Converted(NamedTuple):
    files: dict[str, str]
    tasks: int
    prompts: int
    criteria: list[str]
    notes: dict[str, list[str]]
    """What is not converted, with the places that each remark is about."""


def convert(path: Path, check: Callable[[Json], None]) -> Converted:
    """Convert the configuration at `path`. `check` raises ValueError for assertions that cannot be tested."""
    source = Source(path)
    for name in sorted(source.config.keys() - _CONVERTED - _HARMLESS):
        source.note(name, "Left out: Hone has no counterpart.")
    texts, model = prompts.convert(source), provider.convert(source)
    if not texts:
        raise _nothing(path, "prompt", source)
    tasks, parts = Cases(source, check, {name for each in texts for name in each.variables}).tasks()
    if not tasks:
        raise _nothing(path, "test", source)
    chosen = criteria.chosen(tasks, parts, source)
    by_judge = any(criteria.has_rubric(task["expected"]) for task in tasks)
    judged = by_judge or any(each.spec["type"] == "judge" for each in chosen)
    if judged:
        source.note("llm-rubric", f"{model.settings['model']} now grades it, and not promptfoo's grader. See run.yaml.")
    roles = [*(["agent", "generator"] if model.api != "echo" else []), *(["judge"] if judged else [])]
    files = {
        "run.yaml": _run(model, roles, chosen, len(tasks), len(texts), by_judge=by_judge),
        "profile.yaml": _yaml(*(_profile(number, each.text, model) for number, each in enumerate(texts, 1))),
        "tasks.jsonl": "".join(json.dumps(task, ensure_ascii=False) + "\n" for task in tasks),
        "agent.py": resources.files(__package__).joinpath("agent.py").read_text("utf-8"),
        "Dockerfile": _DOCKERFILE,
    }
    if roles:
        secret = {"stringData": {"baseUrl": model.url, "apiKey": "YOUR-KEY"}}
        files[SECRET] = _yaml(_manifest(names.SECRET, "model", names.ENDPOINT) | secret)
    if source.notes:
        files[NOTES] = "".join(f"{where}: {what}\n" for what, places in source.notes.items() for where in places)
    return Converted(
        files, len(tasks), len(texts), [each.spec["name"] for each in chosen if not each.needs_tools], source.notes
    )


def _nothing(path: Path, noun: str, source: Source) -> BadTask:
    causes = [f"{places[0]}: {what}" for what, places in source.notes.items()][:8]
    return BadTask(" ".join([f"{path} has no {noun} that Hone can convert, so nothing was written.", *causes]))


def _run(
    model: Provider, roles: list[str], chosen: list[criteria.Chosen], tasks: int, texts: int, *, by_judge: bool
) -> str:
    spoken = "openai" if model.api == "echo" else model.api
    models = _MODELS.format(model=json.dumps(model.settings["model"]), roles=", ".join(roles), api=spoken)
    return _RUN.format(
        api=model.api,
        models=models if roles else "",
        scorer="{type: judge, judge: {assertions: true}}" if by_judge else "{type: assertions}",
        criteria=_CRITERIA + "".join(map(_criterion, chosen)) if chosen else "",
        compare=_COMPARE if texts > 1 else "",
        executions=_EXECUTIONS_A_TASK * tasks,
    )


def _criterion(chosen: criteria.Chosen) -> str:
    rare = f"    # Only {count(chosen.tasks, 'task')}. A search can propose only if one is held back.\n"
    spec = yaml.safe_dump(chosen.spec, default_flow_style=True, sort_keys=False, width=math.inf)
    start = "    # Uncomment it once the agent offers its model tools:\n    # " if chosen.needs_tools else "    "
    return f"{rare * chosen.is_rare}{start}- {spec}"


def _manifest(kind: str, name: str, label: str) -> dict[str, Json]:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": {label: "true"}}}


def _profile(number: int, text: str, model: Provider) -> dict[str, Json]:
    name, label = ("prompt-profile", names.TARGET) if number == 1 else (f"prompt-profile-{number}", names.SOURCE)
    settings = {} if model.api == "echo" else {"settings.json": json.dumps(model.settings, indent=2) + "\n"}
    return _manifest(names.CONFIG_MAP, name, label) | {"data": {"prompt.md": text} | settings}


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _yaml(*objects: Json) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
