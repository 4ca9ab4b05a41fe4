import asyncio
import threading

import pytest

from tests.cli.conftest import hone  # noqa: F401
from tests.provider import Provider


@pytest.fixture(autouse=True)
def no_endpoint(monkeypatch):
    """Nothing here may reach a model or a collector that the developer has set up."""
    for name in ("BASE_URL", "API_KEY", "MODEL"):
        monkeypatch.delenv(f"OPENAI_{name}", raising=False)
    for name in ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "HONE_PROFILE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def served(monkeypatch, no_endpoint):
    """A scripted provider in a thread of its own, since a command runs its own event loop."""
    loop, provider = asyncio.new_event_loop(), Provider()
    loop.run_until_complete(provider.__aenter__())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/v1")
    yield provider
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.run_until_complete(provider.__aexit__())
    loop.close()
