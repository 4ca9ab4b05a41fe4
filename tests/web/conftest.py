import contextlib
import html
import re
from dataclasses import dataclass

import aiohttp
import pytest
from yarl import URL

from hone.app.client.local import LocalBackend
from hone.cli.options import EXPECTED
from hone.profiles.profile import Profile
from hone.web.server import serving
from hone.web.site import Site
from tests import proposals as built


@dataclass
class Shown:
    status: int
    html: str

    def part(self, name):
        return re.search(rf'<section id="{name}".*?</section>', self.html, re.DOTALL)[0]

    def text(self, name=None):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.part(name) if name else self.html)).split())

    def form(self, name):
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.part(name)))

    @property
    def disabled(self):
        return set(re.findall(r'<button id="([\w-]+)"[^>]* disabled', self.html))


class Visitor:
    """A browser on the pages of one folder. `lacking` are the verbs that its user does not have."""

    def __init__(self, folder):
        self.folder, self.lacking, self.off, self.proposals = folder, set(), None, {}
        self.site = Site(self.backend, "here", lambda message, commands: message, EXPECTED, str)

    def backend(self):
        async def may(verb, resource):
            return verb not in self.lacking

        async def applying_is_off():
            return self.off

        backend = LocalBackend(self.folder)
        backend.may, backend.applying_is_off = may, applying_is_off
        return contextlib.aclosing(backend)

    async def get(self, path):
        async with self.http.get(path) as response:
            return Shown(response.status, await response.text())

    async def post(self, path, form):
        async with self.http.post(path, data=form, headers={"Origin": self.origin}) as response:
            return Shown(response.status, await response.text())

    async def press(self, run, section, do, **fields):
        form = (await self.get(f"/runs/{run}")).form(section)
        return await self.post(f"/runs/{run}", form | {"do": do} | fields)

    async def stored(self, kind, name):
        async with self.backend() as backend:
            return await backend.records.get(kind, "default", name)

    async def profile(self):
        return Profile.of(await self.stored("ConfigMap", built.TARGET))


@pytest.fixture
async def empty(tmp_path):
    visitor = Visitor(tmp_path / "state")
    async with serving(visitor.site, 0) as url:
        visitor.url, visitor.origin = URL(url), str(URL(url).origin())
        async with aiohttp.ClientSession(visitor.origin, cookie_jar=aiohttp.CookieJar(unsafe=True)) as visitor.http:
            await visitor.get(f"/static/icon.svg?{visitor.url.query_string}")
            yield visitor


@pytest.fixture
def visitor(empty, tmp_path_factory):
    empty.proposals = built.copy(tmp_path_factory, empty.folder)
    return empty
