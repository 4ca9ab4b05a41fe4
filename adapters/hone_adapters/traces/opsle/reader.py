"""Tells the kinds of record apart, and keeps the figures of each once."""

import json
from collections import Counter
from collections.abc import Callable

from hone.api.names import Object
from hone.observe.formats import Sink, TraceFormat
from hone_adapters.traces.opsle.canonical import canonical, digest
from hone_adapters.traces.opsle.operations import Operation, Origin
from hone_adapters.traces.opsle.output import shown
from hone_adapters.traces.opsle.packets import read_packet
from hone_adapters.traces.opsle.receipts import Receipt, read_receipt
from hone_adapters.traces.opsle.report import report
from hone_adapters.traces.opsle.run_records import RunRecord, read_run_record
from hone_adapters.traces.opsle.runs import Joined, Record
from hone_adapters.traces.opsle.shapes import Invalid, require
from hone_adapters.traces.opsle.trajectories import Tampered, read_trajectory

_FIXTURE = "opsle.agent-trajectory-profiler.fixture/v1"
_KINDS: dict[str, tuple[str, Callable[[Object], Record]]] = {
    "opsle.context-firewall.evidence-packet/v1": ("packet", read_packet),
    "opsle.agent-trajectory-profiler.trajectory/v1": ("trajectory", read_trajectory),
    "opsle.agent-trajectory-profiler.run-record/v1": ("run record", read_run_record),
    "opsle.value-receipt.v1": ("value receipt", read_receipt),
}
# Another version of these is an invalid record. Opsle's other documents, such as its own summaries, are no records.
_FAMILIES = tuple(protocol.removesuffix("1") for protocol in (*_KINDS, _FIXTURE))


class Opsle(TraceFormat):
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._records: dict[str, Record] = {}
        self._invalid: dict[str, str] = {}
        self._tampered: set[Origin] = set()

    def recognises(self, row: Object) -> bool:
        return bool(_protocol(row))

    def read(self, row: Object) -> None:
        if _protocol(row) == _FIXTURE:
            row = row.get("trajectory", {})
        kind, identity = "record", None
        try:
            # As in Opsle, 5.0 is 5. Records with one identity thereby have the same figures, whichever came first.
            written = canonical(row)
            row, identity = json.loads(written), digest(written)
            protocol = _protocol(row)
            require(protocol, "it is not a packet, a trajectory, a value receipt or a run record")
            require(protocol in _KINDS, f"Hone reads only version 1, not {protocol}")
            kind, read = _KINDS[protocol]
            self._keep(read(row), row, identity)
        except (Invalid, RecursionError) as error:
            if isinstance(error, Tampered):
                self._tampered |= error.origins
            problem = error if isinstance(error, Invalid) else "it is nested too deeply"
            reason = shown(f"Invalid Opsle {kind}: {problem}")
            self._invalid[identity or reason] = reason
            raise Invalid(reason) from None

    def figures(self) -> Object | None:
        if not self._records and not self._invalid:
            return None
        return report(Joined(self._records, self._tampered), len(self._records), Counter(self._invalid.values()))

    def _keep(self, record: Record, row: Object, identity: str) -> None:
        receipts = []
        if isinstance(record, Receipt):
            receipts, identity = [row], record.identity
        elif isinstance(record, RunRecord):
            receipts = row["value_receipts"]
            identity = digest(row | {"value_receipts": [receipt.identity for receipt in record.receipts]})
        for receipt in receipts:
            self._sink.moment(receipt.get("observed_at"))
        if self._records.setdefault(identity, record) is not record:
            self._sink.left_out("repeated Opsle records")
        elif run := record.origin.run if isinstance(record, Operation) else record.run:
            self._sink.session(shown(run))


def _protocol(row: object) -> str:
    for name in ("protocol_version", "schema"):
        if isinstance(row, dict) and isinstance(protocol := row.get(name), str) and protocol.startswith(_FAMILIES):
            return protocol
    return ""
