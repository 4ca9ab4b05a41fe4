"""The options of the generators that work from what the agent did, by rule."""

from typing import Annotated

from pydantic import Field

from hone.api.base import Model


class ProfileEditOptions(Model):
    remedies: Annotated[int, Field(ge=1, le=32)] = 6
    """The most changes to try, each as a candidate of its own. Those for the weightiest findings come first."""
    batch: Annotated[int, Field(ge=1, le=200)] = 24
    """How many training tasks decide whether a wildcard, or a change that did not help alone, is needed."""


class SkillMiningOptions(Model):
    skills: Annotated[int, Field(ge=1, le=16)] = 3
    """The most skills to draft, each as a candidate of its own."""
    batch: Annotated[int, Field(ge=2, le=1000)] = 48
    """How many training tasks to run, to read their tool calls."""
    min_tasks: Annotated[int, Field(ge=2, le=1000)] = 3
    """In how many successful tasks the same calls must occur."""
