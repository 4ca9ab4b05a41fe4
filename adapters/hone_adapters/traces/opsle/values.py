"""Totals of value receipts, and what could not go into them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from hone.api.names import Object
from hone_adapters.traces.opsle.output import Missing, listed
from hone_adapters.traces.opsle.receipts import MEASURED, Claim, Partition
from hone_adapters.traces.opsle.runs import Run
from hone_adapters.traces.opsle.shapes import SAFE

_NO_BASELINE = Missing("the measurement has no baseline")
_MAX_NOTES = 10


def value_figures(runs: Sequence[Run], limit: int) -> Object | Missing:
    receipts = [(run.id, receipt) for run in runs for receipt in run.receipts]
    if not receipts:
        return Missing("no value receipt was read")
    groups: defaultdict[tuple[Partition, bool], list[tuple[str | None, Claim]]] = defaultdict(list)
    for name, receipt in receipts:
        for claim in receipt.claims:
            groups[claim.partition, claim.summable].append((name, claim))
    totals, left_out = [], []
    classes: Counter[str] = Counter()
    for partition, summable in sorted(groups, key=repr):
        names, claims = zip(*groups[partition, summable], strict=True)
        classes[partition.quality] += len(claims)
        group = {**_described(partition), "receipts": len(claims), "runs": len(set(names))}
        if not summable:
            reason = "it is not marked safe to add" if partition.quality in MEASURED else f"it is {partition.quality}"
            left_out.append(group | {"reason": reason})
        elif len({claim.baseline is None for claim in claims}) > 1:
            left_out.append(group | {"reason": "some of its receipts give a baseline and others do not"})
        else:
            totals.append(group | _sums(claims))
    return {
        "receipts": len(receipts),
        "measurements": classes.total(),
        "classes": dict(sorted(classes.items())),
        **listed("totals", totals, limit),
        **listed("leftOut", left_out, limit),
    }


def displayed(run: Run) -> list[Object]:
    """The values that a mechanism meant an operator to see, as it gave them."""
    return [
        {
            **_described(claim.partition),
            "operation": receipt.operation,
            "baseline": _NO_BASELINE if claim.baseline is None else claim.baseline,
            "result": Missing("the receipt gives none") if claim.result is None else claim.result,
            "delta": Missing("it needs a numeric baseline and result") if claim.delta is None else claim.delta,
            **listed("evidence", claim.evidence, _MAX_NOTES),
            **listed("limitations", claim.limitations, _MAX_NOTES),
        }
        for receipt in run.receipts
        for claim in receipt.claims
        if claim.displayed
    ]


def _described(partition: Partition) -> Object:
    names = {"quality": "class", "source_verification": "sourceVerification", "evidence_trust": "evidenceTrust"}
    return {names.get(name, name): value for name, value in partition._asdict().items()}


def _sums(claims: Sequence[Claim]) -> Object:
    result = _sum(claim.result for claim in claims)
    if claims[0].baseline is None:
        return {"baseline": _NO_BASELINE, "result": result, "delta": _NO_BASELINE}
    baseline, delta = _sum(claim.baseline for claim in claims), _sum(claim.delta for claim in claims)
    return {"baseline": baseline, "result": result, "delta": delta}


def _sum(numbers: Iterable[object]) -> float:
    """Add numbers exactly, so that money adds up as written. A sum too large for a float stays an integer."""
    exact: list[int | Fraction] = [number if isinstance(number, int) else Fraction(repr(number)) for number in numbers]
    total = Fraction(sum(exact))
    return int(total) if total.denominator == 1 or abs(total) > SAFE else float(total)
