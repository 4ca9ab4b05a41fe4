"""A specialist: instructions, a contract, and perhaps the command that keeps it."""

import re
from dataclasses import dataclass

from hone.profiles.profile import Profile
from hone_adapters.formats import front_matter, paths
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.recipes import contracts, keys
from hone_adapters.recipes.contracts import Contract
from hone_adapters.recipes.faults import Flaw
from hone_adapters.validators import fields
from hone_adapters.validators.fields import shown

_SECONDS = 120
_INTERPRETER = re.compile(r"python[\d.]*|node|sh|bash|ruby|perl")
# After any other option, the next word may be code or a module.
_SWITCH = re.compile(r"-[BEIOSsu]+")
_SCRIPT = re.compile(r"[\w./][\w./-]*\.(?:py|[cm]?js|sh|rb|pl)")
_COMMAND = fields.Kind(
    "a list of words, such as [python3, classify.py]",
    lambda value: fields.TEXTS.holds(value) and bool(value) and "\0" not in "".join(value),
)
_KINDS = {"command": _COMMAND, "model": fields.TEXT, "timeoutSeconds": fields.POSITIVE}
_FIELDS = ("name", "description", "inputs", "outputs", *_KINDS)


@dataclass(frozen=True)
class Specialist:
    name: str
    description: str
    inputs: Contract
    outputs: Contract
    instructions: str = ""
    command: tuple[str, ...] = ()
    model: str | None = None
    timeout: float = _SECONDS
    command_line: int = 1

    @property
    def script(self) -> str | None:
        """The file beside it that its command cannot start without, where the words leave no doubt."""
        program, *arguments = self.command or ("",)
        if _INTERPRETER.fullmatch(program.rpartition("/")[2]):
            first = next((word for word in arguments if not _SWITCH.fullmatch(word)), "")
            script = first if _SCRIPT.fullmatch(first) else None
        else:
            script = program if "/" in program else None
        outside = script is None or script.startswith("/") or paths.resolve("", script).startswith("..")
        return None if outside else script

    @property
    def named_files(self) -> dict[str, str]:
        """The words of its command that could be files beside it, by the key that each would have."""
        # A word may be a shell's whole line, or an option with its value.
        words = [each for word in self.command for each in (word, *re.findall(r"[-./\w]+", word))]
        plain = [word for word in words if word[:1] not in ("", "/") and len(word.encode(errors="replace")) <= 200]
        return {key: word for word in plain if not (key := paths.resolve("", word)).startswith("..")}

    @property
    def outline(self) -> contracts.Values:
        """Its name, description and contract: all that is needed to use it, or to write it."""
        sides = {"inputs": contracts.written(self.inputs), "outputs": contracts.written(self.outputs)}
        return {"name": self.name, "description": self.description, **sides}


@dataclass(frozen=True)
class Library:
    sound: dict[str, Specialist]
    flawed: dict[str, list[Flaw]]
    """The flaws by name. A subagent that is not a specialist is here too, but is a fault only if a step names it."""


def library(profile: Profile) -> Library:
    found = Library({}, {})
    for key in profile.keys:
        if name := keys.specialist_of(key):
            flaws: list[Flaw] = []
            if specialist := _read(name, profile.data.get(key), flaws):
                found.sound[name] = specialist
            else:
                found.flawed[name] = flaws
    return found


def write(specialist: Specialist) -> str:
    """Write the page of a specialist that a model runs. Its tools are empty, or Claude Code would give it all."""
    return front_matter.write(specialist.outline | {"tools": []}, specialist.instructions.strip() + "\n")


def not_text(key: str) -> Flaw:
    return Flaw(key, 1, None, "It is not UTF-8.", "Save it as UTF-8.")


def _read(name: str, text: str | None, flaws: list[Flaw]) -> Specialist | None:
    key = keys.specialist(name)
    if text is None:
        flaws.append(not_text(key))
        return None
    try:
        page = front_matter.read(text)
    except Unreadable as error:
        flaws.append(Flaw(key, error.line, None, error.cause, error.remedy))
        return None
    if page.fields.value is None:
        remedy = "Start it with name, description, inputs and outputs between two lines of ---."
        flaws.append(Flaw(key, 1, None, "It has no front matter.", remedy))
        return None
    if not page.body.strip() and not page.fields.at("command").value:
        flaws.append(Flaw(key, page.body_line, None, "It has neither instructions nor a command.", "Give one."))
    return from_fields(name, page.fields, page.body.strip(), flaws)


def from_fields(name: str, head: Node, instructions: str, flaws: list[Flaw]) -> Specialist | None:
    """Build a specialist from its front matter. Faults are added to `flaws`; if it holds any, return None."""
    key = keys.specialist(name)
    flaws += [Flaw(key, each.line, None, each.cause, each.remedy) for each in fields.front_matter(key, head, _KINDS)]
    if head.at("name").text not in ("", name):
        cause = f"It is named {shown(head.at('name').text)}, and its file {shown(name)}."
        flaws.append(Flaw(key, head.at("name").line, None, cause, "Make them the same."))
    for field, node in head.members().items():
        # Other fields pass, since the file may be a subagent of another program too.
        if field not in _FIELDS and (meant := fields.meant(field, _FIELDS, "")):
            flaws.append(Flaw(key, node.line, None, f"There is no field {shown(field)}.", meant))
    inputs = contracts.read(key, head, "inputs", flaws, may_omit=True)
    outputs = contracts.read(key, head, "outputs", flaws)
    if flaws or inputs is None or outputs is None:
        return None
    command, model = tuple(head.at("command").value or ()), head.at("model").text or None
    seconds = head.at("timeoutSeconds").value or _SECONDS
    description, line = head.at("description").text.strip(), head.at("command").line
    return Specialist(name, description, inputs, outputs, instructions, command, model, seconds, line)
