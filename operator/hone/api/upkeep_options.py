"""Options of the generators that keep a profile in order without a model: ablate, curate and knowledge."""

from typing import Annotated, Literal

from pydantic import Field

from hone.api.base import Key, Model

PartKind = Literal["skill", "tool", "server", "subagent", "section"]


class AblateOptions(Model):
    kinds: Annotated[list[PartKind], Field(min_length=1, max_length=5)] | None = None
    """What it may remove: skill, tool, server, subagent or section. Unless given, all."""
    removals: Annotated[int, Field(ge=1, le=200)] = 8
    """How many to try, each alone. Those that findings name come first, then the largest."""
    combine: bool = True
    """Also try together the removals that each helped."""


class CurateOptions(Model):
    key: Key | None = None
    """The key to change. Unless given, those of the memory surface."""


class KnowledgeOptions(Model):
    key: Key | None = None
    """The key that gets the passages. Unless given, one of the knowledge surface."""
    batch: Annotated[int, Field(ge=1, le=2000)] = 64
    """How many training tasks to run, to find those that fail."""
    passage_length: Annotated[int, Field(ge=100, le=16000)] = 800
    """The most characters in a passage, besides its heading."""
    top: Annotated[int, Field(ge=1, le=20)] = 5
    """How many retrieved passages count toward recall and MRR."""
