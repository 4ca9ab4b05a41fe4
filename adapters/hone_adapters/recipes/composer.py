"""Has a model plan a recipe from plain words and a library, and repair it against the validator."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from hone.profiles.content import violation
from hone.wire.canonical import Json
from hone.wire.models import Message
from hone_adapters.formats import yaml_text
from hone_adapters.formats.nodes import Node
from hone_adapters.ranking import Index
from hone_adapters.recipes import checks, contracts, drafting, keys, planning, specialists
from hone_adapters.recipes.chat import Chat, json_in
from hone_adapters.recipes.contracts import Contract, Values
from hone_adapters.recipes.specialists import Library, Specialist

_SHOWN_SPECIALISTS, _SHOWN_FAULTS = 24, 8


@dataclass
class Composition:
    recipe: Values | None = None
    """The plan with the fewest faults; None if no reply held one."""
    faults: list[str] = field(default_factory=list)
    """The faults that would remain if every gap were filled."""
    gaps: dict[str, Specialist | None] = field(default_factory=dict)
    """The specialists that it needs and lacks, each with its contract if the model gave one."""
    reused: list[str] = field(default_factory=list)
    drafted: dict[str, Specialist] = field(default_factory=dict)
    rejected: dict[str, list[str]] = field(default_factory=dict)
    """Why the last draft for a gap failed its tests."""
    attempts: int = 0

    @property
    def runnable(self) -> bool:
        return self.recipe is not None and not self.faults and not self.gaps

    @property
    def files(self) -> dict[str, str]:
        drafts = {keys.specialist(name): specialists.write(each) for name, each in self.drafted.items()}
        return {keys.RECIPE: yaml_text.write(self.recipe), **drafts} if self.recipe else {}

    def problems(self) -> list[str]:
        """Why it is not runnable."""
        lines = [f"Gap: {json.dumps(gap.outline) if gap else name}" for name, gap in self.gaps.items()]
        lines += [f"The draft of {name} failed: {' '.join(why)}" for name, why in self.rejected.items()]
        return lines + [f"Fault: {fault}" for fault in self.faults]


@dataclass(frozen=True)
class Composer:
    chat: Chat
    library: Library
    repairs: int
    progress: Callable[[str], None] = lambda text: None

    async def compose(self, use_case: str, *, draft: bool = False, inputs: Contract | None = None) -> Composition:
        """Plan a recipe and repair it. With `inputs`, it takes those, whatever the model says. Raises ModelDown."""
        opening, best = planning.request(use_case, self._shortlist(use_case), inputs), None
        messages = opening
        for attempt in range(1, self.repairs + 2):
            self.progress(f"Planning, attempt {attempt} of {self.repairs + 1}.")
            reply = (await self.chat.ask(messages, planning.SCHEMA)).text
            made = self._judged(json_in(reply), inputs)
            best = min(made, best or made, key=lambda each: (each.recipe is None, len(each.faults)))
            best.attempts = attempt
            if not made.faults:
                break
            mend = "\n".join(["Mend these faults, and give the whole plan again.", *made.faults[:_SHOWN_FAULTS]])
            messages = [*opening, Message(role="assistant", content=reply or "{}"), Message(role="user", content=mend)]
        assert best is not None
        if draft and not best.faults:
            await self._fill(best)
        return best

    def _shortlist(self, use_case: str) -> list[Specialist]:
        listed, near = list(self.library.sound.values()), list[Specialist]()
        if len(listed) > _SHOWN_SPECIALISTS:
            near += Index(listed, lambda each: f"{each.name} {each.description}").search(use_case)
        ranked = {each.name: each for each in near + listed}
        return list(ranked.values())[:_SHOWN_SPECIALISTS]

    def _judged(self, plan: Json, inputs: Contract | None) -> Composition:
        if not isinstance(plan, dict):
            return Composition(faults=["The reply is not one whole JSON object."])
        if what := violation(json.dumps(plan)) or planning.unwritable(plan):
            return Composition(faults=[f"The plan holds {what}. Take it out."])
        document = planning.recipe_of(Node(plan)) | ({"inputs": contracts.written(inputs)} if inputs else {})
        named = dict.fromkeys(step.at("specialist").text for step in Node(document["steps"]).members().values())
        made, sound, flawed = Composition(document), dict(self.library.sound), dict(self.library.flawed)
        made.reused = [name for name in named if name in sound]
        declared = {gap.at("name").text: gap for gap in Node(plan).at("gaps").elements()}
        for name in named:
            if keys.is_name(name) and name not in sound and name not in flawed:
                made.gaps[name] = None
                if name not in declared:
                    made.faults.append(f"{name} is not in the library. Use one that is, or describe it under gaps.")
                elif gap := planning.gap_of(name, declared[name], made.faults):
                    made.gaps[name] = sound[name] = gap
                # Its fault is already told.
                flawed |= {} if made.gaps[name] else {name: []}
        flaws = checks.check_document(Node(document), Library(sound, flawed)).flaws
        made.faults += [f"{each.fault.cause} {each.remedy}" for each in flaws]
        return made

    async def _fill(self, made: Composition) -> None:
        for name, gap in list(made.gaps.items()):
            assert gap is not None
            self.progress(f"Drafting {name}: {gap.description}")
            drafted = await drafting.draft(gap, self.chat, self.repairs)
            if drafted.failures:
                made.rejected[name] = drafted.failures
            else:
                made.drafted[name] = drafted.specialist
                del made.gaps[name]
