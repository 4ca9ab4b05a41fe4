"""A replica changes only what it is in charge of, and a revert does not wait for the database."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from e2e.chaos.checker.history import Version, Violation
from e2e.chaos.checker.store import Query

LEASE = "the Lease"

# The triggers fire as a transaction commits, while it still has its locks, so the times follow the commits' order.
JOURNAL = """
    CREATE TABLE journal (
        tenure BOOLEAN, subject TEXT, replica TEXT, detail TEXT,
        at FLOAT8 DEFAULT extract(epoch FROM clock_timestamp()));
    CREATE FUNCTION note_claim() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO journal VALUES (
            true, coalesce(NEW.namespace, OLD.namespace) || '/' || coalesce(NEW.name, OLD.name), NEW.replica,
            (SELECT address FROM replicas WHERE id = NEW.replica));
        RETURN NULL;
    END $$;
    CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO journal SELECT
            false, namespace || '/' || name, substring(current_setting('application_name') FROM '^hone-[^-]+'),
            TG_TABLE_NAME FROM runs WHERE id = NEW.run;
        RETURN NULL;
    END $$;
    """ + "".join(
    f"""
    CREATE CONSTRAINT TRIGGER journal_{number} AFTER {change} INITIALLY DEFERRED
        FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION {function}();
    """
    for number, (change, condition, function) in enumerate(
        [
            ("INSERT OR UPDATE OF replica ON claims", "NEW.kind = 'ImprovementRun'", "note_claim"),
            ("DELETE ON claims", "OLD.kind = 'ImprovementRun'", "note_claim"),
            ("INSERT OR UPDATE ON documents", "NEW.kind = 'state'", "note_change"),
            ("INSERT OR UPDATE ON trials", "true", "note_change"),
            ("INSERT ON receipts", "true", "note_change"),
        ]
    )
)


class Tenure(NamedTuple):
    time: float
    subject: str
    """The Lease, or a run as namespace/name."""
    holder: tuple[str, ...]
    """Its name in the database and its address, as far as they are known. Empty once it has let go."""


class Act(NamedTuple):
    """A write that only the holder of its subject may make."""

    time: float
    subject: str
    sender: str
    what: str
    changed: bool = True


class Outage(NamedTuple):
    """The database was down between these two revisions, and a revert was asked for in this namespace meanwhile."""

    namespace: str
    since: int
    until: int


@dataclass
class Witnessed:
    """What was seen of the replicas besides the audit log. All times are from one machine's clock."""

    tenures: Sequence[Tenure] = ()
    acts: Sequence[Act] = ()
    outages: Sequence[Outage] = ()


def read_journal(query: Query) -> tuple[list[Tenure], list[Act]]:
    tenures = query("SELECT at, subject, replica, detail FROM journal WHERE tenure")
    acts = query("SELECT at, subject, replica, detail FROM journal WHERE NOT tenure")
    return [Tenure(at, run, tuple(filter(None, holder))) for at, run, *holder in tenures], [Act(*each) for each in acts]


def _in_order(seen: Witnessed) -> Iterator[tuple[Tenure | Act, tuple[str, ...]]]:
    """Each with who held its subject until then."""
    holders: dict[str, tuple[str, ...]] = {}
    for each in sorted([*seen.tenures, *seen.acts], key=lambda each: each.time):
        yield each, holders.get(each.subject, ())
        if isinstance(each, Tenure):
            holders[each.subject] = each.holder


def _deposed(seen: Witnessed) -> list[Act]:
    return [each for each, holder in _in_order(seen) if isinstance(each, Act) and each.sender not in holder]


def check_replicas(seen: Witnessed, history: Sequence[Version]) -> Iterator[Violation]:
    for act in _deposed(seen):
        if act.changed:
            yield Violation("deposed", f"{act.sender} wrote {act.what} when it did not hold {act.subject}.")
    for namespace, since, until in seen.outages:
        own = [each for each in history if each.kind == "Activation" and each.obj["metadata"]["namespace"] == namespace]
        earlier = {each.uid for each in own if each.revision <= since}
        asked = [each.obj for each in own if each.uid not in earlier and each.revision <= until]
        if not any("revert" in each["spec"] and each.get("status", {}).get("outcome") == "applied" for each in asked):
            yield Violation("held-up", f"The revert in {namespace} was not made while the database was down.")


def replica_figures(seen: Witnessed) -> dict[str, int]:
    taken = Counter(
        each.subject == LEASE
        for each, holder in _in_order(seen)
        if isinstance(each, Tenure) and holder and each.holder and holder[0] != each.holder[0]
    )
    return {
        "changes of leader": taken[True],
        "takeovers of runs": taken[False],
        "writes that needed a holder": len(seen.acts),
        "writes of the deposed": len(_deposed(seen)),
        "reverts with no database": len(seen.outages),
    }
