"""Puts the docstring under each field of a model into the model's JSON Schema.

Pydantic can do this too, but it parses the source of every model as it is imported, which slows the start of every
command and generator. Only the CRDs and the reference need the descriptions.
"""

import ast
import inspect
import itertools
import sys
from functools import cache
from typing import Any

from pydantic import BaseModel


def describe_fields(schema: dict[str, Any], model: type[BaseModel]) -> None:
    for name, field in model.model_fields.items():
        owner = next(each for each in model.__mro__ if name in inspect.get_annotations(each))
        if text := _docstrings(owner.__module__).get((owner.__name__, name)):
            schema["properties"][field.alias].setdefault("description", text)


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """The docstrings of a module's fields, by class and field."""
    found = {}
    for node in ast.walk(ast.parse(inspect.getsource(sys.modules[module]))):
        if isinstance(node, ast.ClassDef):
            for pair in itertools.pairwise(node.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[node.name, name] = inspect.cleandoc(text)
    return found
