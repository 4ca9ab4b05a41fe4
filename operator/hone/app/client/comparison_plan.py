"""Builds the run of `hone compare`. The base's tasks, scorer, criteria and gates judge both sides."""

import copy
import os
import re
from collections.abc import Sequence
from pathlib import Path

from hone.api import names
from hone.api.errors import BadOption, InvalidSpec, NotFound, count, quote
from hone.api.names import Object
from hone.api.run import RunSpec
from hone.app.client import base_manifests, own_code, shared_models
from hone.app.client.base_manifests import Side, target_of
from hone.app.client.copies import references
from hone.app.client.one_off import Plan, Room
from hone.app.client.own_code import SHARE_ALL, Tree, listed
from hone.app.client.sides import Commit, Sides
from hone.app.files import git_copies
from hone.profiles.profile import Profile

_JUDGING = {
    "tasks": "tasks",
    "scorer": "scorer",
    "criteria": "criteria",
    "gates": "gates",
    "measurement": "measurement settings",
}
_FOR_PEOPLE = re.compile(r"(.*/)?((README|LICENSE|CHANGELOG|CONTRIBUTING)[^/]*|\.gitignore)|\.github/.*")


async def plan(room: Room, sides: Sides, head: Side, margin: float | None, share: Sequence[Path]) -> Plan:
    notes: list[str] = []
    base = await base_manifests.read(room, sides, head, notes)
    before = await room.copies.redirected(base.run.obj["spec"], base.project.objects)
    after = await room.copies.redirected(head.run.obj["spec"], head.project.objects)
    spec = await _judged_by_base(room, before, after, notes)
    agents = [before["agent"], _with_limit_of(before["agent"], after["agent"], notes)]
    profiles = [await _profile(room, each) for each in (before, after)]

    shared = [_inside(each, sides.roots[1]) for each in share]
    known = _read_by_hone(base, sides.roots[0]) | _read_by_hone(head, sides.roots[1])
    changed = [each for each in sides.changed() if each not in known and not _is_placeholder(each, sides)]
    if unmeasured := [each for each in changed if any(map(each.is_relative_to, shared))]:
        notes.append(f"Not measured, because of --share: the change to {listed(unmeasured)}.")
        changed = sorted({*changed} - {*unmeasured})
    scoring = _scoring_files(spec, base.run.folder, sides.roots[0])
    if altered := [each for each in changed if each in scoring]:
        whose = "The scorer's or a criterion's" if spec.get("criteria") else "The scorer's"
        notes.append(f"{whose} code differs: {listed(altered)}. The base's judged both sides.")
    scoring -= _files_of(agents[1], head.run.folder, sides.roots[1])
    code = [each for each in changed if each not in scoring and not _FOR_PEOPLE.fullmatch(each.as_posix())]
    _check_profile_is_current(profiles, code, sides)
    if room.state and not code:
        _leave_out_images(agents, profiles, notes)
    differences = _differences(profiles, agents, changed)
    differences += [f"the model {quote(name)}" for name in spec["compare"].get("models", ())]
    _note_what_is_not_compared(base, head, bool(differences), notes)

    folders = [base.run.folder, head.run.folder]
    started = not any(map(_is_service, agents))
    if code and started and not room.state:
        _check_images(agents, code)
    if room.state and isinstance(sides, Commit) and not changed:
        folders[0] = head.run.folder
    elif room.state:
        roots, said = sides.prepare(shared, known)
        notes += said
        folders = [new / each.relative_to(old) for each, old, new in zip(folders, sides.roots, roots, strict=True)]
        trees = [Tree(root, folder, sides.originals) for root, folder in zip(roots, folders, strict=True)]
        agents = _in_own_code(spec, agents, trees, sides)
        if code and started and all(each.get("command") for each in agents):
            own_code.check(agents, trees, code)

    compare: Object = spec["compare"] | {"configMapRef": after["target"]["configMapRef"]}
    compare |= {"agent": {"$patch": "replace", **agents[1]}} if agents[0] != agents[1] else {}
    margin = margin if margin is not None else (base.written.get("compare") or {}).get("margin")
    compare |= {} if margin is None else {"margin": margin}
    differs = f"The candidate differs in {'; '.join(differences) or 'no profile, agent or file that was compared'}"
    annotated = {names.FOLDER: folders[0]} | ({names.CANDIDATE_FOLDER: folders[1]} if folders[0] != folders[1] else {})
    notes.append(f"The baseline is {sides.label}. {differs}.")
    return Plan(spec | {"agent": agents[0], "compare": compare}, base.run.files, annotated, sides.originals, notes)


async def _judged_by_base(room: Room, before: Object, after: Object, notes: list[str]) -> Object:
    """Return the base's spec, with only those of the head's settings that cannot ease the verdict."""
    base, head = RunSpec.model_validate(before), RunSpec.model_validate(after)
    if differing := [what for field, what in _JUDGING.items() if getattr(base, field) != getattr(head, field)]:
        notes.append(f"The two sides differ in their {' and '.join(differing)}. The base's judged both.")
    spec = copy.deepcopy(before)
    if head.budget.covers(base.budget):
        spec["budget"] = after["budget"]
    else:
        notes.append("The two sides' budgets differ. The base's was used, since the head's does not only raise it.")
    models, instead = await shared_models.joined(room.copies, before.get("models", []), after.get("models", []), notes)
    spec |= {"models": models} if models else {}
    spec["compare"] = {"models": instead} if instead else {}
    return spec


def _with_limit_of(base: Object, head: Object, notes: list[str]) -> Object:
    field = "maxTokensPerTask"
    if base.get(field) != head.get(field):
        notes.append(f"The two sides differ in agent.{field}. The base's held for both.")
    return {name: value for name, value in (head | {field: base.get(field)}).items() if value is not None}


async def _profile(room: Room, spec: Object) -> Profile:
    return Profile.of(await room.copies.get(names.CONFIG_MAP, target_of(spec)) or {})


def _inside(path: Path, root: Path) -> Path:
    """Return what --share names as a path from the head's root. The current folder stands for all of it."""
    whole = path.parent.resolve() / path.name
    if path == Path() or root.is_relative_to(path.resolve()):
        return Path()
    if not whole.is_relative_to(root) or path.name == "..":
        raise BadOption(f"--share: {path} is not in {root}. Name a file or a folder of the head.")
    return whole.relative_to(root)


def _within(paths: Sequence[Path], root: Path) -> set[Path]:
    whole = (each.parent.resolve() / each.name for each in paths)
    return {each.relative_to(root) for each in whole if each.is_relative_to(root)}


def _read_by_hone(side: Side, root: Path) -> set[Path]:
    """The task files, and the manifests that hold nothing but runs and the objects that this one names."""
    named = {reference.key for reference in references(side.run.obj["spec"])}
    own = [file for file, held in side.project.files.items() if all(k in named or k[0] == names.RUN for k in held)]
    return _within([*own, *(each.path for each in side.run.files.values())], root)


def _files_of(program: Object, folder: Path, root: Path) -> set[Path]:
    return _within(own_code.named_files(program, folder), root)


def _containers(spec: Object) -> list[Object]:
    """The scorer and the criteria that are programs."""
    return [each for each in (spec.get("scorer", {}), *(spec.get("criteria") or ())) if each.get("container")]


def _scoring_files(spec: Object, folder: Path, root: Path) -> set[Path]:
    return {path for each in _containers(spec) for path in _files_of(each["container"], folder, root)}


def _is_placeholder(path: Path, sides: Sides) -> bool:
    """Whether a file is new and empty, as the one is that a shell has just made for this command's own report."""
    old, new = (root / path for root in sides.roots)
    return path.suffix != ".py" and not old.exists() and new.is_file() and not new.stat().st_size


def _leave_out_images(agents: Sequence[Object], profiles: Sequence[Profile], notes: list[str]) -> None:
    """With --local, another image stands for other code. If the code is the same, nothing shows what is in it."""
    base, head = ([each, *each.get("sidecars", ())] for each in agents)
    pairs = [(one, other) for one, other in zip(base, head, strict=False) if one.get("image") != other.get("image")]
    for one, other in pairs:
        other.pop("image", None)
        other |= {"image": one["image"]} if "image" in one else {}
    if pairs and agents[0] == agents[1] and profiles[0] == profiles[1]:
        raise InvalidSpec("The two sides differ only in an image, which --local ignores. Compare them on a cluster.")
    if pairs:
        notes.append("The change of image was not measured, since --local ignores images.")


def _differences(profiles: Sequence[Profile], agents: Sequence[Object], changed: Sequence[Path]) -> list[str]:
    keys = profiles[0].changed_keys(profiles[1])
    fields = sorted(name for name in agents[0].keys() | agents[1].keys() if agents[0].get(name) != agents[1].get(name))
    parts = {"the profile": keys, "the agent": fields, count(len(changed), "file"): changed}
    return [f"{what} ({listed(which)})" for what, which in parts.items() if which]


def _note_what_is_not_compared(base: Side, head: Side, differs: bool, notes: list[str]) -> None:
    for field in ("compare", "generators"):
        if head.written.get(field) and head.written[field] != base.written.get(field):
            if not differs:
                raise InvalidSpec(
                    f"The two sides differ only in spec.{field}, which `hone compare` does not carry out. "
                    "Make the change in the profile or the code itself, or else run it with:",
                    "hone apply -f DIR",
                )
            notes.append(f"The change to spec.{field} was not measured.")


def _check_profile_is_current(profiles: Sequence[Profile], code: Sequence[Path], sides: Sides) -> None:
    """Refuse a change to a file from which the profile was imported, if the profile has not changed with it."""
    alike = {*profiles[0].keys} - {*profiles[0].changed_keys(profiles[1])}
    held = {profiles[0].read(key): key for key in sorted(alike)}
    for path in code:
        for file in (root / path for root in sides.roots):
            size = file.stat().st_size if file.is_file() else 0
            if 0 < size <= profiles[0].size and (key := held.get(file.read_bytes())) and key.endswith(path.name):
                raise InvalidSpec(
                    f"{path} changed, but both sides' profiles hold the same copy of it, as {quote(key)}. Bring each "
                    f"side's manifest of the ConfigMap up to date. To leave it out, add --share {_here(path, sides)}"
                )


def _here(path: Path, sides: Sides) -> str:
    return os.path.relpath(sides.roots[1] / path)


def _is_service(agent: Object) -> bool:
    """Whether an agent is already running. The run itself refuses two sides that call the same service."""
    return bool({"url", "secretRef"} & agent.get("http", {}).keys())


def _check_images(agents: Sequence[Object], code: Sequence[Path]) -> None:
    """Refuse a change of code that cannot reach a cluster, which runs images and not the two folders."""
    base, head = agents
    if all(base.get(field) == head.get(field) for field in ("image", "from")):
        same = "the deployed image, by agent.from" if "from" in head else f"the image {quote(head.get('image'), 200)}"
        raise InvalidSpec(
            f"{listed(code)} changed, but on a cluster both sides would run {same}. Build the head's code under "
            f"another tag and name that in its agent.image, or use --local. {SHARE_ALL}"
        )


def _in_own_code(spec: Object, agents: Sequence[Object], trees: Sequence[Tree], sides: Sides) -> list[Object]:
    """Point the spec's scorer and criteria at the base's code, and return each agent pointed at its own."""
    _check_base_has_programs(spec, agents[0], trees, sides)
    for scorer in _containers(spec):
        scorer["container"] = own_code.relocated(scorer["container"], trees[0])
    return [own_code.relocated(agent, tree) for agent, tree in zip(agents, trees, strict=True)]


def _check_base_has_programs(spec: Object, agent: Object, code: Sequence[Tree], sides: Sides) -> None:
    """A base that takes the head's run may lack its scripts. It can borrow the scorer's, and not the agent's."""
    base, head = code
    base.folder.mkdir(parents=True, exist_ok=True)
    for path in _scoring_files(spec, head.folder, head.root):
        if base.is_copy and not (base.root / path).exists():
            git_copies.share(head.root, path, base.root)
    for path in sorted(_files_of(agent, head.folder, head.root)):
        if not (base.root / path).exists():
            way_out = f"add --share {_here(path, sides)}" if base.is_copy else "copy it there"
            raise NotFound(
                f"The base, {sides.label}, has no {path}, which agent.command names. "
                f"If that only starts the agent, {way_out}"
            )
