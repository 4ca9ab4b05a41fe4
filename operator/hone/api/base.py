"""What every model shares: spelling, bounded types, and rules for the API server."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

import durationpy
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from hone.api.errors import InvalidSpec, found, quote
from hone.api.field_docs import describe_fields
from hone.api.names import Object

MESSAGE_LENGTH = 4096
DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
KEY_PATTERN = r"^[-._a-zA-Z0-9]+$"

Name = Annotated[str, Field(max_length=253, pattern=f"^{_NAME}$")]
ShortName = Annotated[str, Field(max_length=40, pattern=rf"^{DNS_LABEL}$")]
Key = Annotated[str, Field(max_length=253, pattern=KEY_PATTERN)]
Word = Annotated[str, Field(max_length=253)]
Line = Annotated[str, Field(max_length=1024)]
Message = Annotated[str, Field(max_length=MESSAGE_LENGTH)]
Digest = Annotated[str, Field(max_length=71, pattern=r"^sha256:[0-9a-f]{64}$")]
Duration = Annotated[str, Field(max_length=32, pattern=r"^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$")]
Time = Annotated[str, Field(max_length=40, json_schema_extra={"format": "date-time"})]
Money = Annotated[str, Field(max_length=32, pattern=r"^[0-9]{1,9}(\.[0-9]{1,18})?$")]
Count = Annotated[int, Field(ge=0)]

_PATTERN_HINTS = {
    "(ms|s|m|h)": "a duration such as 30s, 5m or 168h",
    "{1,18}": 'an amount of dollars such as "2.50"',
    "~[01]": "a JSON Pointer such as /output",
    "a-zA-Z_:": 'a counter with any labels, such as tickets_total{correct="true"}, with no function around it',
    "sha256": "a digest: sha256: and 64 hexadecimal characters",
    DNS_LABEL: "a name of lower-case letters, digits and hyphens",
    KEY_PATTERN: "a key of letters, digits, '-', '_' and '.'",
}


def is_name(text: str) -> bool:
    """Whether the text is a valid object name. Check before a look-up: "" or ".." would be read as another path."""
    return bool(re.fullmatch(_NAME, text))


def seconds(duration: str) -> float:
    return float(durationpy.from_str(duration).total_seconds())


@dataclass(frozen=True)
class Rule:
    """A CEL rule. Without a cluster, `holds`, the model's validators or local admission keep the same rule."""

    rule: str
    message: str
    holds: Callable[[Any], object] | None = None
    """The same test in Python. Only a Ruled model applies it."""
    detail: Callable[[Any], str] = lambda model: ""
    """What Python adds to the message about the model that broke the rule."""


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        allow_inf_nan=False,
        json_schema_extra=describe_fields,
        defer_build=True,
    )
    rules: ClassVar[tuple[Rule, ...]] = ()
    editable: ClassVar[bool] = False
    """Whether it is a template, so that the rules on changes of the models inside it do not apply."""

    def dump(self) -> Object:
        return self.model_dump(mode="json", exclude_none=True)

    @classmethod
    def parse(cls, value: Any, where: str) -> Self:
        """Read what a user wrote, or raise BadInput naming each fault. Like the API server, it converts no type."""
        try:
            return cls.model_validate(value, strict=True, by_alias=True, by_name=False, context=_USER)
        except ValidationError as error:
            faults = [_describe(fault, where) for fault in error.errors()]
            raise InvalidSpec("\n".join(list(dict.fromkeys(faults))[:10])) from None

    @model_validator(mode="before")
    @classmethod
    def _as_the_api_server_reads(cls, value: Any, info: Any) -> Any:
        if info.context is not _USER or not isinstance(value, dict):
            return value
        known = _spellings(cls)
        for name in value:
            if name not in known:
                raise ValueError(
                    f"unknown field {quote(name)}. " + found(str(name), known).replace("Found", "Fields", 1)
                )
        return {name: member for name, member in value.items() if member is not None}


_USER = object()


@cache
def _spellings(model: type[Model]) -> dict[str, str]:
    """Each field's name, by its spelling in a manifest."""
    return {field.alias or name: name for name, field in model.model_fields.items()}


def _describe(fault: Any, where: str) -> str:
    path = where + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "missing":
        message = "this field is required"
    elif fault["type"] == "string_type":
        message = "must be text; put the value in quotes"
    elif fault["type"] in ("int_type", "float_type", "bool_type") and isinstance(fault["input"], str):
        wanted = "true or false" if fault["type"] == "bool_type" else "a number, written in digits alone"
        message = f"{quote(fault['input'])} is text; it must be {wanted}, without quotes"
    elif fault["type"] == "model_type":
        message = "must be a mapping of fields"
    elif fault["type"] == "string_pattern_mismatch":
        hint = next((text for part, text in _PATTERN_HINTS.items() if part in fault["ctx"]["pattern"]), None)
        message = f"{quote(fault['input'])} is not {hint}" if hint else message
    return f"{path.removeprefix('.')}: {message}"


class Ruled(Model):
    """A model that tests its own rules, so that it refuses what the API server would, in the same words."""

    @model_validator(mode="after")
    def _keeps_its_rules(self) -> Self:
        for rule in self.rules:
            if rule.holds and not rule.holds(self):
                raise ValueError(rule.message + rule.detail(self))
        return self


def _has(model: Model, field: str) -> bool:
    """CEL's `has`, for a field as a manifest spells it."""
    return getattr(model, _spellings(type(model))[field]) is not None


def exactly_one(*fields: str) -> Rule:
    present = ", ".join(f"has(self.{name})" for name in fields)
    return Rule(
        f"[{present}].exists_one(x, x)",
        f"set exactly one of {', '.join(fields)}",
        lambda model: sum(_has(model, name) for name in fields) == 1,
    )


def typed_union(types: tuple[str, ...], needed: tuple[str, ...]) -> tuple[Rule, ...]:
    """The rules of a `type` beside a field for each of `types`, in camelCase. The `needed` ones cannot be left out."""
    return (*map(_only_with, types), *map(_needed_by, needed))


def _only_with(type_: str) -> Rule:
    member = to_camel(type_.replace("-", "_"))
    return Rule(
        f"!has(self.{member}) || self.type == '{type_}'",
        f"{member} goes only with type: {type_}",
        lambda model: not _has(model, member) or model.type == type_,
        lambda model: f", but the type is {quote(model.type)}",
    )


def _needed_by(type_: str) -> Rule:
    member = to_camel(type_.replace("-", "_"))
    return Rule(
        f"self.type != '{type_}' || has(self.{member})",
        f"type: {type_} needs {member}",
        lambda model: model.type != type_ or _has(model, member),
    )


class NameRef(Model):
    name: Name
    """The object's name, in the same namespace."""


class KeyRef(NameRef):
    key: Key
    """The key within it."""


class TargetRef(Model):
    name: Name
    """The ConfigMap's name."""
    uid: Word
    """Its UID: a ConfigMap made again under the same name is another target."""

    @classmethod
    def of(cls, config_map: Object) -> Self:
        return cls(name=config_map["metadata"]["name"], uid=config_map["metadata"]["uid"])


class Interval(Model):
    low: float
    """The lower bound."""
    high: float
    """The upper bound."""


class Gate(Model):
    name: Word
    """The gate's name."""
    result: Literal["passed", "failed", "unavailable"]
    """The gate's result. Only passed lets a candidate go on."""
    message: Message
    """What was found."""


class Condition(Model):
    type: Word
    """Ready, Reconciling, Stalled, Stale, EvidenceLost, DiffUnpublished, Drifted or Regressed."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: Word
    """The cause, in PascalCase."""
    message: Message
    """The cause and the way out, in words."""
    last_transition_time: Time
    """When the status last changed."""
    observed_generation: int
    """The generation that this was decided for."""


class Status(Model):
    observed_generation: int = Field(-1, json_schema_extra={"x-default": -1})
    """The generation that this status describes; -1 until the operator has seen the object."""
    conditions: Annotated[list[Condition], Field(max_length=8)] = Field(
        [], json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    )
    """Conditions, as kstatus reads them."""
    commands: Annotated[list[Message], Field(max_length=2)] = []
    """The commands that the Ready condition's message suggests, each by itself."""

    def condition(self, type_: str) -> Condition | None:
        return next((c for c in self.conditions if c.type == type_), None)

    def holds(self, type_: str) -> bool:
        return any(c.type == type_ and c.status == "True" for c in self.conditions)

    @property
    def summary(self) -> str:
        ready = self.condition("Ready")
        return ready.message if ready else ""
