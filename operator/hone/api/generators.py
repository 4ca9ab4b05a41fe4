"""How a run asks for candidates."""

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from hone.api.agent import Program
from hone.api.base import Key, Message, Model, Rule, Ruled, ShortName, Word, typed_union
from hone.api.rule_options import ProfileEditOptions, SkillMiningOptions
from hone.api.upkeep_options import AblateOptions, CurateOptions, KnowledgeOptions
from hone.wire import limits

Pick = Literal["balanced", "failed", "random"]
Steps = Annotated[int, Field(ge=1, le=100)]
Batch = Annotated[int, Field(ge=1, le=200)]


class Changes(Model):
    set: Annotated[dict[str, Annotated[str, Field(max_length=limits.MIB)]], Field(max_length=limits.PROFILE_KEYS)] = {}
    """Keys, each with its whole new text."""
    remove: Annotated[list[Word], Field(max_length=limits.PROFILE_KEYS)] = []
    """Keys to delete."""


class AuthoredChange(Changes):
    rationale: Message = ""
    """Why, for the reviewer."""


class ExamplesOptions(Model):
    key: Key | None = None
    """The key to change. Unless given, the first that matches examples*."""
    sizes: Annotated[list[Annotated[int, Field(ge=1, le=20000)]], Field(min_length=1, max_length=8)] | None = None
    """How many examples to try adding. With few training tasks they shrink in proportion.
    Unless given: 32, 128 and 512, or for an agent that calls a model 4, 16 and 64."""
    picks: Annotated[list[Pick], Field(min_length=1, max_length=3)] = ["balanced", "failed", "random"]
    """How to choose them: evenly by label, from the baseline's failures, or at random."""


class GeneratorProgram(Program):
    candidates: Annotated[int, Field(ge=1, le=limits.CANDIDATES)] = 8
    """How many candidates it may submit."""


class RewriteOptions(Model):
    keys: Annotated[list[Key], Field(min_length=1, max_length=32)] | None = None
    """The keys to change. Unless given, the prose of the prompt and skills surfaces, or the tools or code."""
    max_text_length: Annotated[int, Field(ge=1, le=limits.MIB)] = 16000
    """A key with more characters than this is left alone, since the model is shown all of it."""
    steps: Steps = 4
    """How many times to try. Each gives at most one candidate."""
    batch: Batch = 12
    """How many training tasks to run at each step."""


class GepaOptions(RewriteOptions):
    steps: Steps = 6
    """How many times to try. Each gives at most one candidate."""
    batch: Batch = 4
    """How many training tasks a rewrite is made from, and must do better on before it is submitted."""


class EditOptions(RewriteOptions):
    edits: Annotated[int, Field(ge=1, le=16)] = 3
    """The most lines, descriptions or passages of code that one step may change."""


class Choice(Model):
    key: Key
    """The key to change."""
    pointer: Annotated[str, Field(max_length=253)] | None = None
    """A JSON Pointer to a field of its JSON or YAML, such as /temperature. Unless given, a value is the whole text."""
    values: Annotated[list[JsonValue], Field(min_length=1, max_length=32)]
    """The values to try."""


class Choices(Model):
    vary: Annotated[list[Choice], Field(min_length=1, max_length=8)]
    """What to vary."""
    combine: bool = True
    """Try every combination. If false, try each value with the rest as they are."""


_STEPS = (
    *("authored", "examples", "gepa", "skill-edit", "attribute", "policy-edit", "trace-analyst", "options"),
    *("ablate", "curate", "knowledge", "profile-edit", "skill-mining", "tool-edit", "code-edit"),
)
_NEEDED = ("authored", "options")
_NO_STEP = ("composed", "container")


class _Generator(Ruled):
    type: ShortName
    """A generator's name: one of the fields beside this, in lower case with hyphens, or a plug-in's."""
    authored: AuthoredChange | None = None
    """A person's change."""
    examples: ExamplesOptions | None = None
    """Adds, replaces or prunes examples, from training tasks."""
    gepa: GepaOptions | None = None
    """Has a model rewrite whole texts, starting from a Pareto front of candidates."""
    skill_edit: EditOptions | None = None
    """Has a model make a few edits a step, from failures and successes."""
    attribute: RewriteOptions | None = None
    """Traces failures to a model call and a cause, and has a model make one edit there."""
    policy_edit: RewriteOptions | None = None
    """Has a model turn one repeated failure into one rule."""
    trace_analyst: EditOptions | None = None
    """Has a model read failing receipts, and make edits that cite them."""
    options: Choices | None = None
    """Tries listed values of a key or of a JSON field."""
    ablate: AblateOptions | None = None
    """Removes one skill, tool, MCP server, subagent or prompt section at a time."""
    curate: CurateOptions | None = None
    """Merges, drops and adds entries of memory."""
    knowledge: KnowledgeOptions | None = None
    """Adds or refreshes the passages of the run's documents that failures lacked."""
    profile_edit: ProfileEditOptions | None = None
    """Mends permissions, hooks and subagents by rule, from findings."""
    skill_mining: SkillMiningOptions | None = None
    """Drafts a skill from tool calls that successful attempts repeat."""
    tool_edit: EditOptions | None = None
    """Has a model rewrite the descriptions of tools that were called wrongly."""
    code_edit: EditOptions | None = None
    """Has a model patch the code, from failing tasks."""
    config: dict[str, Any] | None = None
    """Options for a plug-in or a container."""


# A schema in a CRD cannot refer to itself, so a step is not a GeneratorSpec.
class GeneratorStep(_Generator):
    rules = (
        *typed_union(_STEPS, _NEEDED),
        Rule(
            " && ".join(f"self.type != '{type_}'" for type_ in _NO_STEP),
            "a step cannot be composed or a container",
            lambda step: step.type not in _NO_STEP,
        ),
    )


class Chain(Model):
    steps: Annotated[list[GeneratorStep], Field(min_length=1, max_length=8)]
    """The generators, in order."""


class GeneratorSpec(_Generator):
    name: ShortName | None = None
    """Its name in status and on its candidates. Unless given, its type."""
    composed: Chain | None = None
    """Chains generators, each starting from the best profile so far."""
    container: GeneratorProgram | None = None
    """An image that speaks the generator API."""

    rules = typed_union(_STEPS + _NO_STEP, _NEEDED + _NO_STEP)
