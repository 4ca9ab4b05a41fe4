"""Runs an installed generator in its sandbox, over the same HTTP API that a user's image gets."""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator, Sequence
from typing import Any

from hone.api.errors import BadInput
from hone.api.generators import GeneratorSpec
from hone.app.adapters import declared
from hone.driver.gateway import Finished, Gateway, GatewayError
from hone.ports.adapters import Generator, GeneratorFailed, NoAllowance
from hone.wire import generator as wire
from hone.wire.models import Message
from hone.wire.sandbox import GATEWAY_GONE
from hone.wire.tls import Trust


class HttpSearch:
    def __init__(self, gateway: Gateway, context: wire.Context) -> None:
        self._gateway = gateway
        self.context = context
        self._turn = 0

    async def _call(self, path: str, body: object = None) -> Any:
        try:
            # Measuring outlasts one request. The same request asks again, and starts nothing twice.
            while not (answer := await self._gateway.call(path, body)).get("done", True):
                pass
        except GatewayError as error:
            if error.status == 503:
                raise
            if error.status == 422:
                raise BadInput(error, reason=error.reason) from None
            raise {402: NoAllowance, 424: GeneratorFailed}.get(error.status, RuntimeError)(str(error)) from None
        return answer

    async def _paged(self, path: str, field: str) -> AsyncIterator[Any]:
        offset: int | None = 0
        while offset is not None:
            page = await self._call(f"{path}?offset={offset}")
            for each in page[field]:
                yield each
            offset = page["next"]

    def training_tasks(self) -> AsyncIterator[wire.TrainingTask]:
        return self._paged(wire.TASKS, "tasks")

    def documents(self) -> AsyncIterator[wire.Document]:
        return self._paged(wire.DOCUMENTS, "documents")

    async def evaluate(self, tasks: Sequence[str], changes: wire.ChangeSet | None = None) -> list[wire.Observation]:
        evaluation: wire.Evaluation = await self._call(
            wire.EVALUATIONS, wire.Evaluate(tasks=list(tasks), changes=changes or {})
        )
        return evaluation["results"]

    async def submit(self, changes: wire.ChangeSet, rationale: str, parent: str | None = None) -> wire.Submitted:
        submitted: wire.Submitted = await self._call(
            wire.CANDIDATES, wire.Submit(changes=changes, rationale=rationale, parent=parent or "")
        )
        return submitted

    async def validation_scores(self, digest: str) -> wire.ValidationScores:
        scores: wire.ValidationScores = await self._call(f"{wire.CANDIDATES}/{digest}")
        return scores

    async def fetch(self, request: wire.Fetch) -> wire.Fetched:
        fetched: wire.Fetched = await self._call(wire.FETCHES, request)
        return fetched

    async def note(self, notes: Sequence[str]) -> None:
        await self._call(wire.NOTES, wire.Notes(notes=list(notes)))

    async def ask(self, messages: Sequence[Message]) -> wire.Answer:
        self._turn += 1
        answer = await self._call(wire.ASK, wire.Ask(messages=list(messages), turn=self._turn))
        return wire.Answer(text=answer["text"], reason=answer["reason"])


async def generate(url: str, token: str, trust: Trust | None = None) -> None:
    async with contextlib.aclosing(Gateway(url, token, trust)) as gateway:
        with contextlib.suppress(Finished):
            context: wire.Context = await gateway.call(wire.CONTEXT)
            spec = GeneratorSpec.model_validate(context["generator"])
            generator: Generator = declared("hone.generators")[spec.type].load()()
            ending = wire.Finish()
            try:
                with contextlib.suppress(NoAllowance):
                    await generator.generate(spec, HttpSearch(gateway, context))
            except GeneratorFailed as error:
                ending["error"] = str(error)
            await gateway.call(wire.FINISH, ending)


if __name__ == "__main__":
    try:
        asyncio.run(generate(os.environ["HONE_GATEWAY"], os.environ["HONE_TOKEN"], Trust.of(os.environ)))
    except GatewayError as error:
        print(error, file=sys.stderr)
        sys.exit(GATEWAY_GONE if error.status == 503 else 1)
