"""Seals a run's models: the endpoint and the price of each, and whether they serve what the run asks for."""

from hone.api.errors import InvalidSpec, found, quote
from hone.api.models import ModelSpec
from hone.api.run import RunSpec
from hone.engine.runtime.endpoint_secrets import Endpoint
from hone.measure.manifest import SealedModel
from hone.metering import endpoints, prices


def sealed_models(spec: RunSpec, secrets: dict[str, Endpoint]) -> list[SealedModel]:
    models = [_sealed(each, secrets[each.secret_ref.name]) for each in spec.models]
    listed = [model.name for model in models]
    if twice := [name for name in listed if listed.count(name) > 1]:
        raise InvalidSpec(f"Two models are named {quote(twice[0])}. Give each its own name.")
    of_agent = [model.name for model in models if "agent" in model.roles]
    for asked, answering in spec.compare.models.items() if spec.compare else ():
        if unknown := [name for name, known in ((asked, listed), (answering, of_agent)) if name not in known]:
            raise InvalidSpec(
                f"compare.models: the agent has no model {quote(unknown[0])}. {found(unknown[0], of_agent)}"
            )
    _require_what_is_asked_for(spec, models)
    return models


def _sealed(spec: ModelSpec, endpoint: Endpoint) -> SealedModel:
    model = spec.model or endpoint.model or spec.name
    return SealedModel(
        name=spec.name,
        model=model,
        secret=spec.secret_ref.name,
        endpoint=endpoint.digest,
        price=spec.price or prices.lookup(model, endpoint.base_url),
        roles=spec.roles,
        api=spec.api or endpoints.speaks(endpoint.base_url),
        max_output_tokens=spec.max_output_tokens,
        concurrency=spec.concurrency,
        allowance=spec.allowance,
        forward=spec.forward,
        azure=endpoints.is_azure(endpoint.base_url) or None,
    )


def _require_what_is_asked_for(spec: RunSpec, models: list[SealedModel]) -> None:
    of_agent = [model for model in models if "agent" in model.roles]
    metric, gates = spec.objective.metric, spec.gates
    for what, asked, needed, priced in (
        ("budget.usd", spec.budget.usd is not None, models, True),
        ("gates.maxCostIncrease", gates.max_cost_increase is not None, of_agent, True),
        (f"objective.metric: {metric}", metric in ("tokens", "cost"), of_agent, metric == "cost"),
    ):
        if asked and not needed:
            raise InvalidSpec(f"{what} needs metered calls with a price. Name the agent's model in models.")
        if asked and priced and (free := [model for model in needed if model.price is None]):
            raise InvalidSpec(
                f"{what} needs a price, and none is known for {quote(free[0].model)}. "
                'Give its entry in models one, in dollars a million tokens: price: {input: "0.15", output: "0.60"}'
            )
