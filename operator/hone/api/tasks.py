"""Where a run's tasks come from, and how they are scored."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue, ValidationError, ValidatorFunctionWrapHandler, field_validator, model_validator

from hone.api.agent import TimedProgram
from hone.api.agent_http import Pointer
from hone.api.base import (
    Digest,
    KeyRef,
    Line,
    Message,
    Model,
    NameRef,
    Rule,
    Ruled,
    ShortName,
    Word,
    exactly_one,
    typed_union,
)
from hone.api.errors import quote
from hone.wire import limits

Split = Literal["train", "validation", "holdout"]
Format = Literal["csv", "tsv", "jsonl", "json", "yaml", "xlsx", "parquet"]
MAX_TURNS = 20
SOURCE_URL = "sourceUrl"
"""The key of a Secret that has the address of a remote source."""
Percent = Annotated[int, Field(ge=0, le=100)]
_Several = Annotated[list[Word] | dict[str, Word], Field(min_length=1, max_length=64)]
_PLACES = ("inline", "configMapKeyRef", "artifact", "file", "remote")
NO_FILE = Rule("!has(self.file)", "file is read by `hone apply`; with kubectl, run `hone upload FILE` and set artifact")


class Remote(Ruled):
    secret_ref: NameRef
    """A Secret labelled hone.dev/endpoint, with an https:// or s3:// address in sourceUrl, and any credentials."""
    path: Annotated[str, Field(min_length=1, max_length=1024)] | None = None
    """One file, by its path from that address."""
    prefix: Line | None = None
    """In S3, every file whose path from that address starts so. An empty one takes them all."""

    rules = (exactly_one("path", "prefix"),)


class Location(Ruled):
    inline: Annotated[list[dict[str, Any]], Field(max_length=20000)] | None = None
    """Rows, of 256 KiB at most."""
    config_map_key_ref: KeyRef | None = None
    """A key of a ConfigMap labelled hone.dev/source. Its value may be packed with gzip."""
    artifact: Digest | None = None
    """The digest that `hone upload` printed."""
    file: Line | None = None
    """A path from the manifest's folder. `hone apply` uploads it and sends `artifact` instead."""
    remote: Remote | None = None
    """Files at an HTTPS or S3-compatible address. They are read once, when the run is sealed."""

    rules: ClassVar[tuple[Rule, ...]] = (exactly_one(*_PLACES), NO_FILE)

    @model_validator(mode="before")
    @classmethod
    def _no_bare_path(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError(f"a path goes under file, as in: - file: {quote(value)}")
        return value


class Source(Location):
    format: Format | None = None
    """The file's format. Unless given, its extension or else its content decides. It may be packed with gzip."""
    sheet: Word | None = None
    """The sheet of a workbook. Unless given: the one that has the input's column."""
    split: Split | None = None
    """The split of each row that names none itself."""
    feedback: bool | None = None
    """Make a task of each input that the target's public feedback corrects. tasks.columns does not apply to these."""
    representative: bool | None = None
    """Declares that the feedback gives the right answer for a fair sample of requests, and not only where the agent was
    wrong. Only then can its tasks prove a gain."""

    rules = (
        Rule(
            "!has(self.representative) || has(self.feedback)",
            "representative goes only with feedback",
            lambda source: source.representative is None or source.feedback,
        ),
        exactly_one(*_PLACES, "feedback"),
        NO_FILE,
        Rule(
            "!has(self.feedback) || (self.feedback && !has(self.format) && !has(self.sheet))",
            "feedback can only be true, and has no format or sheet",
            lambda source: source.feedback is None or (source.feedback and not (source.format or source.sheet)),
        ),
        Rule(
            "!has(self.feedback) || !has(self.split) || self.split != 'holdout'",
            "feedback cannot all be held back, since a search may have seen some of it; remove split",
            lambda source: not (source.feedback and source.split == "holdout"),
        ),
    )


class Columns(Model):
    """The names of the columns, matched in any letter case. Each defaults to the field's own name.

    A name with dots, such as vars.question, reaches into a nested value.
    """

    input: Word | _Several | None = None
    """What the agent is given: one column, or a JSON object made of several. For that, give a list of columns, or a
    mapping from each member's name to its column."""
    expected: Word | None = None
    """What the scorer compares its answer with. Unless given: expected, or else expected_output or expectedOutput."""
    id: Word | None = None
    """The task's name in receipts. Without it, a hash of the input."""
    group: Word | None = None
    """The task's group. Tasks of one group stay in one split and count as one unit."""
    tags: Word | None = None
    """The task's tags: a list, or words separated by spaces, commas or semicolons."""
    split: Word | None = None
    """The task's split: train, validation or holdout."""
    workspace: Word | None = None
    """Files, as a mapping of relative path to text, that are copied into the command's folder for each attempt.
    Or the name of a folder in tasks.trees."""
    tests: Word | None = None
    """Hidden test files, in the same form as workspace. Only a container scorer with hiddenTests gets them."""
    turns: Word | None = None
    """In place of an input: a list of what the user says in a conversation, one message for each turn."""
    user: Word | None = None
    """Instructions for a simulated user, who goes on from the task's input or turns, if it has any.
    Unless it is named here, the column is read only if a model has the role user."""
    state: Word | None = None
    """What the sidecars are reset to before the task, as JSON. It is read only if a sidecar has a resetPath."""

    @field_validator("input", mode="wrap")
    @classmethod
    def _one_or_several(cls, value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError("give a column's name, a list of 1 to 64 names, or a mapping to such names") from None


class SplitPercent(Ruled):
    train: Percent
    """The share that generators see."""
    validation: Percent
    """The share that chooses the finalist."""
    holdout: Percent
    """The share that is held back for the verdict."""

    rules = (
        Rule(
            "self.train + self.validation + self.holdout == 100",
            "the three must add up to 100",
            lambda split: split.train + split.validation + split.holdout == 100,
        ),
    )


class TreeSource(Ruled):
    artifact: Digest | None = None
    """The digest that `hone upload` printed for a zip that `hone init` wrote."""
    file: Line | None = None
    """Such a zip, or a folder of folders, by its path from the manifest's folder. `hone apply` uploads it."""

    rules = (exactly_one("artifact", "file"), NO_FILE)

    @model_validator(mode="before")
    @classmethod
    def _no_bare_path(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError(f"a path goes under file, as in: {{file: {quote(value)}}}")
        return value


class Tasks(Model):
    sources: Annotated[list[Source], Field(min_length=1, max_length=32)]
    """The files of tasks, in CSV, TSV, JSON Lines, JSON, YAML, xlsx or Parquet, and corrected feedback."""
    trees: TreeSource | None = None
    """Folders of any kind of file, as large as a repository, which a task's workspace or tests may name."""
    columns: Columns = Columns()
    """Which column holds what."""
    split_percent: SplitPercent = SplitPercent(train=40, validation=20, holdout=40)
    """The shares for rows that name no split. Unless given: 40, 20 and 40."""
    only: Annotated[list[Word], Field(min_length=1, max_length=1000)] | None = None
    """The ids of the only tasks to run. It is for an evaluation, since chosen tasks prove nothing."""
    max_turns: Annotated[int, Field(ge=1, le=limits.TURNS)] = MAX_TURNS
    """The turn after which a simulated user says no more. The conversation is then scored as it stands."""


class TextMatch(Model):
    ignore_case: bool = False
    """Ignore letter case when comparing."""


class ContainsMatch(TextMatch):
    match: Literal["all", "any"] | None = None
    """How many members of an expected list the answer must contain. Unless given: all, or any with negate."""


class RegexMatch(TextMatch):
    pattern: Message | None = None
    """The regular expression to search for in the output.

    Its first group, if it has one, must equal the expected value. Unless given, each task's expected value is the
    pattern.
    """


class NumericMatch(Model):
    tolerance: Annotated[float, Field(ge=0)] = 0
    """The absolute difference allowed."""
    relative_tolerance: Annotated[float, Field(ge=0)] = 0
    """The difference allowed, as a fraction of the expected value."""


class JsonMatch(Model):
    pointer: Pointer = ""
    """A JSON Pointer to the part of the output that is compared."""
    subset: bool = False
    """Allow members that the expected value lacks."""


_Tools = Annotated[list[Word], Field(min_length=1, max_length=64)]


class ToolCallsMatch(Model):
    ordered: bool = True
    """Whether the calls must come in the expected order."""
    subset: bool = False
    """Allow arguments, at any depth, that the expected call lacks."""
    only: _Tools | None = None
    """The tools whose calls are compared, on both sides. Unless given: all."""
    ignore_results: Line | None = None
    """A regular expression, such as ^Error. A call whose result matches it is left out of the comparison."""
    forbidden: _Tools | None = None
    """Tools that must never be called, whatever the result. A criterion with these needs no expected value."""


class StateMatch(JsonMatch):
    pointer: Pointer = ""
    """A JSON Pointer to the part of the state that is compared."""
    sidecar: ShortName | None = None
    """The sidecar whose state is compared. Required if several have a statePath."""


class ScorerProgram(TimedProgram):
    transcript: bool | None = None
    """Add the whole transcript to what it reads on stdin. Unless given: only for a conversation."""
    pass_fail: bool = False
    """Declares that it prints only 0 or 1, so that the exact test for pass and fail applies."""
    hidden_tests: Literal["compare", "token"] | None = None
    """Run it in a copy of what the agent left, with the task's tests laid over. With compare, it passes if it prints
    the expected value, which it is not given. With token, it prints the token from its stdin and then the score."""


class LabelledAnswer(Model):
    input: JsonValue
    """The task."""
    expected: JsonValue = None
    """Its reference, if it has one."""
    output: Annotated[str, Field(max_length=16384)]
    """An answer to it."""
    score: Annotated[float, Field(ge=0, le=1)]
    """What you would give that answer."""


class JudgeOptions(Model):
    rubric: Annotated[str, Field(max_length=16384)] | None = None
    """What a good answer is. Unless given: correct, complete, and in agreement with any expected value."""
    pass_fail: bool = True
    """Ask the judge for 0 or 1, which models give more reliably than degrees."""
    examples: Annotated[list[LabelledAnswer], Field(max_length=200)] = []
    """Answers that you scored. The judge scores them too, without your scores, and its agreement is reported."""
    assertions: bool | None = None
    """Each task's expected value is assertions, as for that scorer. The model is asked about those of the type
    llm-rubric, and only if all others hold."""
    transcript: bool | None = None
    """Show the judge every turn and tool call, and not only the answer. Unless given: only for a conversation."""


class ScorerSpec(Ruled):
    type: ShortName = Field("exact", json_schema_extra={"x-default": "exact"})
    """exact, contains, regex, numeric, f1, json, assertions, tool-calls, state, container, judge, or a plug-in."""
    exact: TextMatch | None = None
    """The answer equals the expected value, or any of a list of them."""
    contains: ContainsMatch | None = None
    """The answer contains the expected value, or each of a list of them."""
    regex: RegexMatch | None = None
    """The answer matches a regular expression."""
    numeric: NumericMatch | None = None
    """The number that the answer concludes with equals the expected one, or any of a list of them."""
    json_: JsonMatch | None = Field(None, alias="json")
    """The answer holds one JSON value, which is equal to the expected value."""
    tool_calls: ToolCallsMatch | None = None
    """The agent's model called the tools in the expected list of {name, arguments}, and no others."""
    state: StateMatch | None = None
    """A sidecar's end state equals the expected value."""
    container: ScorerProgram | None = None
    """A command in a pod of its own: it reads {input, expected, output} on stdin and prints a score from 0 to 1."""
    judge: JudgeOptions | None = None
    """A model with the role judge scores by a rubric."""
    config: dict[str, Any] | None = None
    """A plug-in's options."""

    replies: Literal["last", "all", "each"] | None = None
    """What counts as the answer in a conversation: the last reply, all as one text, or each, with the lowest score.
    Unless given: each with negate, all for contains and regex with a simulated user, and otherwise last."""

    rules = typed_union(
        ("exact", "contains", "regex", "numeric", "json", "tool-calls", "state", "container", "judge"),
        needed=("container",),
    )

    @property
    def expects_answers(self) -> bool:
        """Whether expected values are answers that a generator could teach, and not tests of some other kind."""
        asserts = self.judge and self.judge.assertions
        return not (asserts or self.hidden_tests or self.type in ("assertions", "tool-calls", "state"))

    @property
    def hidden_tests(self) -> Literal["compare", "token"] | None:
        return self.container.hidden_tests if self.container else None
