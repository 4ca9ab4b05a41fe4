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

from hone.api.errors import Malformed, PastLimit, quote
from hone.wire import limits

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


class TooManyNodes(Exception):
    """More of a text would have to be held at once than the limit allows."""


class _Counting(_Reader):
    nodes = 0
    """How many are held."""

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        """Count a node. The composer calls this before it makes one."""
        self.nodes += 1
        if self.nodes > limits.YAML_NODES:
            raise TooManyNodes


def parts(text: str) -> Iterator[tuple[yaml.Node, bool]]:
    """Yield each document, or one by one the items of one that is a list, with whether it is such an item."""
    reader = _Counting(text)

    def composed() -> yaml.Node:
        nodes, anchors = reader.nodes, len(reader.anchors)
        node: yaml.Node = reader.compose_node(None, None)
        # What has an anchor is kept for its aliases.
        reader.nodes = reader.nodes if len(reader.anchors) > anchors else nodes
        return node

    while reader.check_node():
        reader.get_event()
        if isinstance(event := reader.peek_event(), yaml.SequenceStartEvent) and not event.anchor:
            reader.get_event()
            while not reader.check_event(yaml.SequenceEndEvent):
                yield composed(), True
            reader.get_event()
        else:
            yield composed(), False
        reader.get_event()
        reader.anchors, reader.nodes = {}, 0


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
    except TooManyNodes:
        raise PastLimit(
            f"{name} has more than the limit of {limits.YAML_NODES:,} keys and values under one key, or with anchors. "
            "Make the list of tasks the whole file, or save it as JSON Lines."
        ) from None
    except RecursionError:
        raise Malformed(f"{name} is nested too deeply, or an alias in it holds itself.") from None
    except (ValueError, LookupError):
        raise Malformed(f"{name} is not valid YAML: a value cannot be read as its type. Put it in quotes.") from None
