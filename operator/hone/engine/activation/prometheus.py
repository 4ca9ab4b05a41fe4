"""Reads counters from the Prometheus that a namespace has consented to."""

import contextlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import urlencode

import aiohttp
import numpy as np

from hone.api import names
from hone.api.errors import BadInput, cut, quote
from hone.api.live import PrometheusCounters
from hone.api.masking import masked
from hone.engine.runtime.endpoint_secrets import Endpoint, endpoint_of
from hone.io import http
from hone.measure.canary import Table
from hone.measure.live import Counts
from hone.ports.records import Reader
from hone.wire import limits
from hone.wire.canonical import Json

_TIMEOUT = aiohttp.ClientTimeout(30)
# It explains a refused query in the body of a 400 or a 422.
_ANSWERED = (200, 400, 422)
# Prometheus extrapolates each series to the edges of the window, so two sums need not agree exactly.
_SLACK = 1.05
_ROW = "hone_row"


class NoData(Exception):
    """There is no usable live data, and the message says why. That is never a pass, and never a revert."""


class NoSeries(NoData):
    pass


async def endpoint(counters: PrometheusCounters, namespace: str, records: Reader) -> Endpoint:
    secret = await records.get(names.SECRET, namespace, counters.secret_ref.name)
    if secret is None:
        raise NoData(f'Secret "{counters.secret_ref.name}" is gone.')
    if refusal := names.unlabelled(secret, names.ENDPOINT):
        raise NoData(refusal)
    try:
        return endpoint_of(secret, "token")
    except BadInput as error:
        raise NoData(str(error)) from None


async def counts(server: Endpoint, selectors: tuple[str, str], start: float, end: float, *, bounded: bool) -> Counts:
    """Return the increase of a part and of its whole. With `bounded`, the first cannot be more than the second."""
    total = await _increase(server, selectors[1], start, end)
    found = Counts(await _increase(server, selectors[0], start, end), total)
    if not bounded:
        return found
    check_share(found)
    return Counts(min(found), total)


def check_share(found: Counts) -> None:
    if found.successes > found.total * _SLACK + 1:
        raise NoData(f"There are {found.successes:,.0f} in a total of {found.total:,.0f}. Check the two selectors.")


async def by_pod(server: Endpoint, label: str, selectors: tuple[str, str], times: range) -> dict[str, Table]:
    """Return each pod's part and whole at these times, as two rows, with NaN where it has no sample."""
    # In one query, so that no scrape falls between the two.
    sums = (f'label_replace(sum by ({label}) ({each}), "{_ROW}", "{n}", "", "")' for n, each in enumerate(selectors))
    query = {"query": " or ".join(sums), "start": times[0], "end": times[-1], "step": times.step}
    tables: defaultdict[str, Table] = defaultdict(lambda: np.full((2, len(times)), np.nan))
    with _as_prometheus():
        result = await _result(server, "query_range", query)
        for series in result:
            row = int(series["metric"][_ROW])
            for time, value in series["values"]:
                counted = _count(selectors[row], value)
                tables[series["metric"].get(label, "")][row, round((time - times[0]) / times.step)] = counted
    for row in {0, 1} - {int(series["metric"][_ROW]) for series in result}:
        raise _no_series(selectors[row])
    return tables


async def _increase(server: Endpoint, selector: str, start: float, end: float) -> float:
    """Sum the counters' increase over a period. `increase` takes each series alone, and so allows for resets."""
    query = {"query": f"sum(increase({selector}[{max(1, round(1000 * (end - start)))}ms]))", "time": f"{end:.3f}"}
    with _as_prometheus():
        values = [_count(selector, each["value"][1]) for each in await _result(server, "query", query)]
    if not values:
        raise _no_series(selector)
    return sum(values)


def _no_series(selector: str) -> NoSeries:
    return NoSeries(f"Prometheus has no samples of {quote(selector, 200)} in the window.")


def _count(selector: str, text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise NoData(f"{quote(selector, 200)} gives {value}, which is no count.")
    return value


@contextlib.contextmanager
def _as_prometheus() -> Iterator[None]:
    try:
        yield
    except http.TooLarge:
        raise NoData("Prometheus answered with more than 32 MiB. Narrow the selectors to the agent's pods.") from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError):
        raise NoData("The server did not answer as Prometheus does. Check baseUrl in its Secret.") from None


async def _result(server: Endpoint, route: str, query: Mapping[str, object]) -> Json:
    answer = await _ask(server, route, query)
    if answer["status"] != "success":
        raise NoData(f"Prometheus refused the query: {cut(masked(str(answer['error'])), 300)}")
    # A federating server warns when it could reach only some of its data.
    if answer.get("warnings") and "might not be a counter" not in str(answer["warnings"]):
        raise NoData(f"Prometheus warns: {cut(masked(str(answer['warnings'][0])), 300)}")
    return answer["data"]["result"]


async def _ask(server: Endpoint, route: str, query: Mapping[str, object]) -> Json:
    url = f"{server.base_url.rstrip('/').removesuffix('/api/v1')}/api/v1/{route}?{urlencode(query)}"
    headers = {"Authorization": f"Bearer {server.key}"} if server.key else {}
    try:
        response = await http.send(url, headers, timeout=_TIMEOUT, limit=32 * limits.MIB, read_if=_ANSWERED)
    except http.NoAnswer as error:
        raise NoData(f"Prometheus cannot be reached ({error}).") from None
    if response.status not in _ANSWERED:
        raise NoData(f"Prometheus answered with status {response.status}. Check its Secret.")
    return json.loads(server.hidden(response.body))
