import re

from tests import keys
from tests.keys import KEY, RUN, TARGET, leaks


async def test_no_page_shows_a_key(empty, tmp_path_factory):
    proposal = keys.copy(tmp_path_factory, empty.folder)
    opened = await empty.press(RUN, "tasks", "open")
    assert "[masked] holdout" in opened.text("tasks")
    paths = ["/", f"/runs/{RUN}", f"/runs/{RUN}?show=all", f"/runs/{RUN}/evidence", f"/proposals/{proposal}"]
    for path in [*paths, f"/targets/{TARGET}"]:
        page = await empty.get(path)
        assert (page.status, leaks(page.html), leaks(page.text())) == (200, False, False), path
    assert "[masked]" in page.text("feedback")
    assert not leaks((await empty.get(f"/runs/{KEY}")).html)
    assert not leaks((await empty.post(f"/runs/{RUN}", {"do": "feedback", "comment": KEY})).html)
    links = set(re.findall(r'href="(/[^"#]*)', page.html + opened.html))
    assert {(await empty.get(link)).status for link in links} == {200}


async def test_an_event_stream_shows_no_key(empty):
    async with empty.http.get(f"/runs/{KEY}/events") as response:
        events = [await response.content.readuntil(b"\n\n") for _ in range(2)]
    assert b"event: trouble" in events[1] and b"[masked]" in events[1]
