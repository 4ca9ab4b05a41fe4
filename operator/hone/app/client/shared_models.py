"""Joins the models of a comparison's two sides into the one list that a run has."""

from hone.api import names
from hone.api.models import ModelSpec
from hone.api.names import Object
from hone.app.client.copies import Copies


async def joined(
    copies: Copies, base: list[Object], head: list[Object], notes: list[str]
) -> tuple[list[Object], dict[str, str]]:
    """Return the base's models with those that only the head's agent calls, and the value of `compare.models`."""
    before, after = [await _resolved(copies, each) for each in base], [await _resolved(copies, each) for each in head]
    if _playing("judge", before) != _playing("judge", after):
        notes.append("The two sides differ in their judge's model. The base's judged both.")
    if _playing("user", before) != _playing("user", after):
        notes.append("The two sides differ in their simulated user's model. The base's talked to both.")
    ours, theirs = ({m.name: identity for m, identity in side if "agent" in m.roles} for side in (before, after))
    dropped = [model for model, identity in before if model.name in ours and theirs.get(model.name) != identity]
    models, instead = list(base), dict[str, str]()
    for written, (model, identity) in zip(head, after, strict=True):
        if model.name not in theirs or ours.get(model.name) == identity:
            continue
        taken = any(each.name == model.name for each, _ in before)
        name = f"{model.name[:240]}-candidate" if taken else model.name
        models.append(written | {"name": name, "model": model.model, "roles": ["agent"]})
        # A request may name a model by either name.
        instead |= {each.name: name for each in dropped if {each.name, each.model} & {model.name, model.model}}
        instead |= {model.name: name} if taken else {}
    return models, instead


async def _resolved(copies: Copies, written: Object) -> tuple[ModelSpec, tuple[object, ...]]:
    """Return a model with the provider's name for it, and all that decides what it answers. A key does not."""
    model = ModelSpec.model_validate(written)
    secret = await copies.get(names.SECRET, model.secret_ref.name) or {}
    model.model = model.model or names.secret_text(secret, "model").strip() or model.name
    address = names.secret_text(secret, "baseUrl").strip() or model.secret_ref.name
    return model, (model.model, address, model.api, model.max_output_tokens, model.allowance, model.forward)


def _playing(role: str, models: list[tuple[ModelSpec, tuple[object, ...]]]) -> list[tuple[object, ...]]:
    return [identity for model, identity in models if role in model.roles]
