"""`hone ui`: serves the pages on loopback."""

import asyncio
import contextlib
import errno
import signal
import sys
import threading
import webbrowser
from dataclasses import replace
from typing import Annotated

import typer

from hone.api import names
from hone.api.errors import NotSetUp
from hone.cli.options import EXPECTED, Options
from hone.web.server import serving
from hone.web.site import Site


async def ui(
    options: Options,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Unless given, a free one.", show_default=False)] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
) -> None:
    """Serve the pages on which to read a change and decide, until interrupted."""
    quiet, stopped = replace(options, quiet=True), asyncio.Event()
    async with quiet.backend(create=True) as first, contextlib.AsyncExitStack() as stack:
        # A cluster that does not answer is reported here, not in the browser.
        await first.records.find(names.ACTIVATION, first.namespace)
        site = Site(
            # A local backend keeps the state of runs in memory, while other commands change it.
            backend=quiet.backend if options.local else lambda: contextlib.nullcontext(first),
            place=f"Folder {options.local}" if options.local else f"Namespace {first.namespace}",
            with_flags=options.with_flags,
            expected=EXPECTED,
            explain=options.explain,
        )
        try:
            url = await stack.enter_async_context(serving(site, port))
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
            raise NotSetUp(f"Port {port} {cause}. Choose another, or leave out --port.") from None
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, stopped.set)
        options.say_exactly(url, {"url": url})
        sys.stdout.flush()
        if not options.quiet:
            options.note("Whoever has this URL on this machine acts as you. Ctrl-C stops it.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await stopped.wait()
