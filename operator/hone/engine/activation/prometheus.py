"""Reads counters from the Prometheus that a namespace has consented to."""

import json
import math
from urllib.parse import urlencode

import aiohttp

from hone.api import names
from hone.api.errors import BadInput, cut, quote
from hone.api.live import PrometheusCounters
from hone.api.masking import masked
from hone.engine.runtime.endpoint_secrets import Endpoint, endpoint_of
from hone.io import http
from hone.measure.live import Counts
from hone.ports.records import Reader
from hone.wire import limits
from hone.wire.canonical import Json

_TIMEOUT = aiohttp.ClientTimeout(30)
# It explains a refused query in the body of a 400 or a 422.
_ANSWERED = (200, 400, 422)
# Prometheus extrapolates each series to the edges of the window, so two sums need not agree exactly.
_SLACK = 1.05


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


async def counts(server: Endpoint, counters: PrometheusCounters, start: float, end: float) -> Counts:
    total = await _increase(server, counters.total, start, end)
    successes = await _increase(server, counters.successes, start, end)
    if successes > total * _SLACK + 1:
        raise NoData(f"There are {successes:,.0f} successes in a total of {total:,.0f}. Check the two selectors.")
    return Counts(min(successes, total), total)


async def _increase(server: Endpoint, selector: str, start: float, end: float) -> float:
    """Sum the counters' increase over a period. `increase` takes each series alone, and so allows for resets."""
    query = {"query": f"sum(increase({selector}[{max(1, round(1000 * (end - start)))}ms]))", "time": f"{end:.3f}"}
    try:
        answer = await _ask(server, query)
        if answer["status"] != "success":
            raise NoData(f"Prometheus refused the query: {cut(masked(str(answer['error'])), 300)}")
        # A federating server warns when it could reach only some of its data.
        if answer.get("warnings") and "might not be a counter" not in str(answer["warnings"]):
            raise NoData(f"Prometheus warns: {cut(masked(str(answer['warnings'][0])), 300)}")
        values = [float(each["value"][1]) for each in answer["data"]["result"]]
    except (http.TooLarge, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise NoData("The server did not answer as Prometheus does. Check baseUrl in its Secret.") from None
    if not values:
        raise NoSeries(f"Prometheus has no samples of {quote(selector, 200)} in the window.")
    if not all(0 <= value < math.inf for value in values):
        raise NoData(f"{quote(selector, 200)} gives {values[0]}, which is no count.")
    return sum(values)


async def _ask(server: Endpoint, query: dict[str, str]) -> Json:
    url = f"{server.base_url.rstrip('/').removesuffix('/api/v1')}/api/v1/query?{urlencode(query)}"
    headers = {"Authorization": f"Bearer {server.key}"} if server.key else {}
    try:
        response = await http.send(url, headers, timeout=_TIMEOUT, limit=limits.MIB, read_if=_ANSWERED)
    except http.NoAnswer as error:
        raise NoData(f"Prometheus cannot be reached ({error}).") from None
    if response.status not in _ANSWERED:
        raise NoData(f"Prometheus answered with status {response.status}. Check its Secret.")
    return json.loads(server.hidden(response.body))
