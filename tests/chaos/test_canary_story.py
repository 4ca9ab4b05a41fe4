import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from e2e.chaos.canary_story import CanaryPlayer
from e2e.chaos.plan import Canary, Fault, Story
from e2e.chaos.story import Player
from e2e.chaos.waiting import Stuck


async def test_a_story_fails_if_a_fault_of_its_canary_never_struck(monkeypatch):
    monkeypatch.setattr(Player, "play", AsyncMock())
    stage = SimpleNamespace(
        api=None, traps=SimpleNamespace(laid=[], armed=lambda *_: []), proxy=SimpleNamespace(stale=[])
    )
    story = Story([], canary=Canary("passed", [Fault("kill", "look", "after")]))
    with pytest.raises(Stuck, match="never struck: kill after look"):
        await CanaryPlayer(stage, story, "a").play(asyncio.Semaphore())
