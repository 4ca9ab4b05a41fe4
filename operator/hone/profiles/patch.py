"""A change to a profile as a patch to its ConfigMap."""

import re
import sys

import yaml

from hone.api.names import CONFIG_MAP, Object
from hone.profiles.profile import Profile

# Lines of printable text, the first not indented. YAML libraries disagree on how to carry anything else in a block.
_BLOCK = re.compile(r"\S.*\n(.*\n)*.*")
# Measured with kustomize 5.7, whatever the input's style: U+0085 becomes a space, and the rest stop the build.
_NOT_FOR_KUSTOMIZE = re.compile(r"[\x7f-\x9f]|\A\t.*\n")


class _Text(str):
    """A string that is never written as a plain scalar, where `on` or `1e3` would be read as another type."""


class _Dumper(yaml.SafeDumper):
    def text(self, text: _Text) -> yaml.ScalarNode:
        block = _BLOCK.fullmatch(text) and text.replace("\n", "").isprintable() and not text.endswith("\n\n")
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style="|" if block else '"')


_Dumper.add_representer(_Text, _Dumper.text)


def merge_patch(name: str, base: Profile, changed: Profile) -> Object:
    """Build a patch that is valid both as a JSON merge patch and as a strategic one. A removed key is null."""
    patch: Object = {"apiVersion": "v1", "kind": CONFIG_MAP, "metadata": {"name": name}}
    for field, old, new in (("data", base.data, changed.data), ("binaryData", base.binary_data, changed.binary_data)):
        if keys := {key: new.get(key) for key in sorted({*old, *new}) if old.get(key) != new.get(key)}:
            patch[field] = keys
    return patch


def as_yaml(patch: Object) -> str:
    document = {"apiVersion": patch["apiVersion"], "kind": patch["kind"]}
    for field in ("metadata", "data", "binaryData"):
        if field in patch:
            document[field] = {
                _Text(key) if field != "metadata" else key: None if value is None else _Text(value)
                for key, value in patch[field].items()
            }
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def spoilt_by_kustomize(patch: Object) -> list[str]:
    """The keys whose text kustomize itself cannot carry."""
    return [key for key, text in patch.get("data", {}).items() if text and _NOT_FOR_KUSTOMIZE.search(text)]
