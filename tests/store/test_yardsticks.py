import random

import pytest

from hone.api.base import TargetRef
from hone.api.yardstick import YardstickEntry, current
from hone.store import yardsticks
from hone.wire import limits
from tests.reasons import refused_as
from tests.yardsticks import decision

TARGET = TargetRef(name="profile", uid="1")


def at(second):
    return f"2030-01-01T00:00:{second:02}.000000Z"


def entry(name, after=None, decided=None, now=30, goal="Solve", target=TARGET):
    made = decision(goal, id=name, predecessor=after, decidedAt=None if decided is None else at(decided))
    when = made.decided_at or at(now)
    return YardstickEntry(
        id=name, target=target, source="declared", decided_at=when, recorded_at=at(now), decision=made
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_decisions_keeps_one_chain_that_only_grows(store, seed):
    rng, log, sent, fates = random.Random(seed), store.yardsticks, [], set()
    for step in range(70):
        before = log.history("ours", TARGET)
        head, known = current(before), {each.id: each for each in before}
        after = rng.choice([head and head.id] * 3 + [None, "unknown", *list(known)[:2]])
        # The clock jumps back and forth.
        decided, now = rng.choice([None, rng.randrange(60)]), rng.randrange(60)
        new = entry(f"e{rng.randrange(step + 1) if rng.random() < 0.2 else step}", after, decided, now, f"goal {step}")
        sent.append(new := rng.choice(sent) if sent and rng.random() < 0.25 else new)
        after = new.decision.predecessor
        if new.id in known:
            fate = "replay" if known[new.id].decision == new.decision else "refused"
        elif after and after not in known:
            fate = "refused"
        elif head and new.decision.decided_at and new.decided_at < head.decided_at:
            fate = "late"
        else:
            fate = "current" if after == (head and head.id) else "refused"
        fates.add(fate)
        if fate == "refused":
            with refused_as(
                "AlreadyExists" if new.id in known else "NotFound" if after and after not in known else "Outdated"
            ):
                log.append("ours", new)
        else:
            kept = log.append("ours", new)
            assert (kept.added, kept.current) == (fate != "replay", new.id if fate == "current" else head.id)
        history = log.history("ours", TARGET)
        assert history[: len(before)] == before
        added = {"late": [(new.id, True)], "current": [(new.id, False)]}.get(fate, [])
        assert [(each.id, each.late) for each in history[len(before) :]] == added
        chain = [each for each in history if not each.late]
        assert [each.decision.predecessor for each in chain] == [None, *(each.id for each in chain)][:-1]
        assert [each.decided_at for each in chain] == sorted(each.decided_at for each in chain)
        assert log.current("ours", TARGET) == current(history)
    assert fates == {"replay", "refused", "late", "current"}


def test_of_two_processes_that_follow_one_entry_the_second_is_told_of_the_first(store, reopen):
    store.yardsticks.append("ours", entry("a"))
    reopen().yardsticks.append("ours", entry("b", "a"))
    with refused_as("Outdated", "--after b"):
        store.yardsticks.append("ours", entry("c", "a"))


def test_a_history_is_one_tenants_and_one_uids_and_goes_with_the_tenant(store):
    room = store.room("ours")
    for tenant in ("ours", "theirs"):
        store.yardsticks.append(tenant, entry("a", goal=tenant))
    assert store.yardsticks.history("ours", TargetRef(name="profile", uid="2")) == []
    assert store.room("ours") < room and store.tenants() == ["ours", "theirs"]
    store.drop_tenant("ours")
    assert (store.yardsticks.history("ours", TARGET), store.room("ours"), store.tenants()) == ([], room, ["theirs"])
    assert store.yardsticks.current("theirs", TARGET).decision.goal == "theirs"


@pytest.mark.parametrize(
    ("where", "limit", "code", "named"),
    [(yardsticks, "ENTRIES", "PastLimit", "limit of 1 "), (limits, "NAMESPACE_BYTES", "StorageFull", "20 GiB")],
)
def test_a_full_history_refuses_more_but_still_answers_a_replay(store, monkeypatch, where, limit, code, named):
    store.yardsticks.append("ours", entry("a"))
    monkeypatch.setattr(where, limit, 1)
    with refused_as(code, named):
        store.yardsticks.append("ours", entry("b", "a"))
    assert not store.yardsticks.append("ours", entry("a")).added
