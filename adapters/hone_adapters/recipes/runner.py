"""Takes an item through a recipe. Only its edges decide what runs next."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from opentelemetry.context import Context
from opentelemetry.trace import SpanKind, StatusCode

from hone.api.masking import masked
from hone.observe.spans import MISSING_EXAMPLES, RECORD
from hone.wire.canonical import Json, as_text
from hone_adapters.recipes import contracts, keys
from hone_adapters.recipes.chat import Usage
from hone_adapters.recipes.contracts import Breach, Values
from hone_adapters.recipes.graph import Graph, targets
from hone_adapters.recipes.recipe import INPUTS, Edge, Recipe
from hone_adapters.recipes.retrieval import Retriever
from hone_adapters.recipes.run_specialist import Done, Performer

_SPAN_TEXT = 4000


class Item(NamedTuple):
    inputs: Values
    tenant: str | None = None
    id: Json = None

    @classmethod
    def of(cls, recipe: Recipe, given: Json, tenant: Json = None, id_: Json = None) -> "Item":
        """Read an item by the recipe's contract, or raise Breach."""
        tenant = str(tenant) if type(tenant) is int else tenant
        if tenant is not None and not keys.is_name(tenant):
            raise Breach(f"The tenant's name cannot be used. {keys.NAMING}")
        try:
            return cls(contracts.filled(recipe.inputs, given), tenant, id_)
        except Breach as breach:
            raise Breach(f"The input {breach}. The recipe takes {as_text(contracts.written(recipe.inputs))}.") from None


@dataclass
class Result:
    item: Item
    output: Json = None
    error: str | None = None
    steps: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    fallbacks: Counter[str] = field(default_factory=Counter)
    """By specialist, the turns on which the shared examples stood in for the tenant's."""

    def dump(self) -> Values:
        told = {"id": self.item.id, "tenant": self.item.tenant, "output": self.output, "error": self.error}
        told |= {"steps": self.steps, "usage": self.usage.dump(), "fallbacks": dict(self.fallbacks)}
        return {name: value for name, value in told.items() if value is not None}


class Runner:
    def __init__(self, recipe: Recipe, retriever: Retriever, performer: Performer) -> None:
        """Prepare to run a recipe, which must have passed its checks."""
        self.recipe, self._retriever, self._performer = recipe, retriever, performer
        self._graph, self._tracer = Graph(recipe), performer.tracer

    async def run(self, item: Item, caller: Context | None = None) -> Result:
        asked = next(iter(item.inputs.values())) if len(item.inputs) == 1 else item.inputs
        about = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "recipe", "input.value": _told(asked)}
        with self._tracer.start_as_current_span("invoke_agent recipe", caller, SpanKind.SERVER, about) as span:
            if (result := await self._walk(item)).error:
                span.set_status(StatusCode.ERROR, result.error)
        return result

    async def run_all(self, items: Iterable[Item], concurrency: int) -> AsyncIterator[Result]:
        """Run the items, at most `concurrency` at once, and yield each result as it finishes."""
        running: set[asyncio.Task[Result]] = set()
        waiting = iter(items)
        try:
            while True:
                while len(running) < concurrency and (item := next(waiting, None)):
                    running.add(asyncio.create_task(self.run(item)))
                if not running:
                    return
                finished, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in finished:
                    yield task.result()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _walk(self, item: Item) -> Result:
        """Run an item's steps. Only this writes its state, so steps that run together all read the same state."""
        result, state, pending = Result(item), _named(INPUTS, item.inputs), {self.recipe.entry}
        loops: Counter[Edge] = Counter()
        while ready := self._graph.ready(pending):
            turns = await asyncio.gather(*(self._turn(name, state, result) for name in ready))
            for name, done in zip(ready, turns, strict=True):
                state = state | _named(name, done.outputs)
                result.steps.append(name)
                result.usage += done.usage
                if done.failure and not result.error:
                    result.error = f'Step "{name}" failed. {done.failure}'
            if result.error:
                return result
            taken = [edge for name in ready for edge in self._taken(name, state, loops)]
            loops.update(taken)
            pending = pending.difference(ready) | targets(taken)
        result.output = state[self.recipe.output]
        return result

    def _taken(self, name: str, state: Values, loops: Counter[Edge]) -> list[Edge]:
        left = [edge for edge in self._graph.leaving[name] if edge.max_loops is None or loops[edge] < edge.max_loops]
        return self._graph.taken(name, [edge for edge in left if edge.when and edge.when.holds(state)])

    async def _turn(self, name: str, state: Values, result: Result) -> Done:
        step, tenant = self.recipe.steps[name], result.item.tenant
        specialist = step.specialist
        assert specialist is not None
        wanted = [part for part, kind in specialist.inputs.items() if not kind.optional or step.source(part) in state]
        given = {part: state[step.source(part)] for part in wanted}
        with self._tracer.start_as_current_span(name) as span:
            picked = self._retriever.pick(specialist.name, tenant, given)
            if picked.fell_back:
                result.fallbacks[specialist.name] += 1
                span.set_attribute(MISSING_EXAMPLES, f"{specialist.name} for {tenant}")
            done = await self._performer.perform(specialist, given, picked.examples)
            if done.failure:
                span.set_status(StatusCode.ERROR, done.failure)
            else:
                span.set_attribute(RECORD, _told({"input": given, "expected": done.outputs}))
        return done


def _named(maker: str, values: Values) -> Values:
    return values | {f"{maker}.{name}": value for name, value in values.items()}


def _told(value: Json) -> str:
    # Masked before it is cut, or half a secret would pass.
    return masked(as_text(value)[: 2 * _SPAN_TEXT])[:_SPAN_TEXT]
