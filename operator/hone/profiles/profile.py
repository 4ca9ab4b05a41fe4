"""A profile: the data and binaryData of a target."""

import base64
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from hone.api.generators import Changes
from hone.wire.canonical import canonical, digest
from hone.wire.sandbox import ProfileData


@dataclass(frozen=True)
class Profile:
    data: dict[str, str] = field(default_factory=dict)
    binary_data: dict[str, str] = field(default_factory=dict)
    """The binary keys, in base64, as a ConfigMap holds them."""

    @classmethod
    def of(cls, config_map: Mapping[str, Any]) -> Self:
        return cls(dict(config_map.get("data") or {}), dict(config_map.get("binaryData") or {}))

    @classmethod
    def of_files(cls, contents: Mapping[str, bytes]) -> Self:
        """Hold each file byte for byte: as text if it is UTF-8, with any byte order mark, and otherwise as binary."""
        data, binary = {}, {}
        for key, content in contents.items():
            try:
                data[key] = content.decode()
            except UnicodeDecodeError:
                binary[key] = base64.b64encode(content).decode()
        return cls(data, binary)

    @classmethod
    def decode(cls, stored: bytes) -> Self:
        return cls.of(json.loads(stored))

    def fields(self) -> ProfileData:
        return {"data": self.data, "binaryData": self.binary_data}

    def encode(self) -> bytes:
        return canonical(self.fields())

    @cached_property
    def digest(self) -> str:
        return digest(self.encode())

    @cached_property
    def keys(self) -> list[str]:
        return sorted(self.data.keys() | self.binary_data.keys())

    @cached_property
    def size(self) -> int:
        return sum(len(key) + len(self.read(key)) for key in self.keys)

    def read(self, key: str) -> bytes:
        return self.data[key].encode() if key in self.data else base64.b64decode(self.binary_data[key])

    def key_digest(self, key: str) -> str | None:
        return digest(self.read(key)) if key in self.data or key in self.binary_data else None

    def changed_keys(self, other: "Profile") -> list[str]:
        return [
            key
            for key in sorted({*self.keys, *other.keys})
            if (self.data.get(key), self.binary_data.get(key)) != (other.data.get(key), other.binary_data.get(key))
        ]

    def apply(self, changes: Changes) -> "Profile":
        return self.restore([*changes.set, *changes.remove], Profile(changes.set))

    def restore(self, keys: Iterable[str], source: "Profile") -> "Profile":
        """This profile with the given keys as they are in `source`, or absent if they are absent there."""
        taken = set(keys)

        def merge(own: dict[str, str], other: dict[str, str]) -> dict[str, str]:
            return {k: v for k, v in own.items() if k not in taken} | {k: v for k, v in other.items() if k in taken}

        return Profile(merge(self.data, source.data), merge(self.binary_data, source.binary_data))
