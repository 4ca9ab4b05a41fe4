"""Sends the runner's spans where OpenTelemetry's variables say, and to a file that `hone observe` reads."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.trace import Tracer


@contextlib.contextmanager
def tracing(file: Path | None = None) -> Iterator[Tracer]:
    """Provide a tracer that writes to the file, if any, and sends spans only if an endpoint is named."""
    with contextlib.ExitStack() as stack:
        provider = TracerProvider(shutdown_on_exit=False)
        # A recipe starts once a task, and would spend much of that time on these imports.
        if file:
            from hone_adapters.recipes.span_file import SpanFile

            provider.add_span_processor(SimpleSpanProcessor(SpanFile(stack.enter_context(file.open("a")))))
        if os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        stack.callback(provider.shutdown)
        yield provider.get_tracer("hone.recipes")
