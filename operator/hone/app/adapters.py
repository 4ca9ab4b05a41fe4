"""Finds the installed adapters. Hone's own are found as a third party's are."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from hone.observe.formats import Formats
from hone.ports.adapters import Adapters


@cache
def declared(group: str) -> EntryPoints:
    """Find a group's entry points, only once, since each search reads the metadata of every installed package."""
    return entry_points(group=group)


def _group(name: str) -> dict[str, Any]:
    return {point.name: point.load() for point in declared(name)}


def trace_formats() -> Formats:
    return _group("hone.traces")


def installed() -> Adapters:
    generators = {name: make() for name, make in _group("hone.generators").items()}
    # Packages may give the same name, and none may take another's place.
    validators = {f"{point.name}.{point.value}": point.load() for point in declared("hone.validators")}
    return Adapters(generators, _group("hone.scorers"), validators, trace_formats())
