"""YAML as task files and manifests hold it."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import Resolver

from hone.api.errors import Malformed, quote

TAG = "tag:yaml.org,2002:"


class _Reader(Composer, CParser, Resolver):
    """Reads with libyaml's fast parser under Python's composer, since libyaml's own overflows on deep nesting."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        Resolver.__init__(self)


class Builder(SafeConstructor):
    """Builds values as Kubernetes does: a date is text, a key is text, and no key appears twice."""

    yaml_constructors: ClassVar[dict[Any, Any]] = SafeConstructor.yaml_constructors | {
        f"{TAG}timestamp": SafeConstructor.construct_yaml_str,
        f"{TAG}value": SafeConstructor.construct_yaml_str,
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem="a key is not text; put a value that starts with { in quotes", problem_mark=key.start_mark
                )
            if key.tag != f"{TAG}merge":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {quote(key.value)} appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
                key.tag = f"{TAG}str"
        super().flatten_mapping(node)
        # An alias brings this node here again, so what its own keys override must be gone.
        node.value = list({key.value: (key, value) for key, value in node.value}.values())


def documents(text: str) -> Iterator[yaml.Node]:
    reader = _Reader(text)
    while reader.check_node():
        if node := reader.get_node():
            yield node


def members(node: yaml.Node) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return itertools.chain(*node.value)
    return iter(node.value if isinstance(node, yaml.SequenceNode) else ())


def expanded_size(node: yaml.Node, known: dict[yaml.Node, int]) -> int:
    """The node's size with every alias written out, found without writing them out."""
    if isinstance(node, yaml.ScalarNode):
        return len(node.value) + 1
    if node not in known:
        known[node] = 1 + sum(expanded_size(member, known) for member in members(node))
    return known[node]


@contextmanager
def refusing(name: str, text: str) -> Iterator[None]:
    """Turns what goes wrong in reading `text` into a refusal that names the line."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        typed = "".join(text.split("\n")[max(0, line - 1) : line + 1])
        odd = " Use plain spaces, not tabs or no-break spaces." if "\t" in typed or "\xa0" in typed else ""
        if "Unicode character escape" in str(error.problem):
            odd = " Type the character itself, or one escape such as \\U0001F600 in place of two."
        raise Malformed(f"{name} line {line + 1} is not valid YAML: {error.problem}.{odd}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position)
        raise Malformed(f"{name} line {line + 1} is not valid YAML: {error.reason}.") from None
    except RecursionError:
        raise Malformed(f"{name} is nested too deeply, or an alias in it holds itself.") from None
    except (ValueError, LookupError):
        raise Malformed(f"{name} is not valid YAML: a value cannot be read as its type. Put it in quotes.") from None
