"""A true record of a change that passes its canary is accepted, and each doctored one is caught for what it is."""

import copy

import pytest

from tests.chaos.records import BASE, CHANGED, OPERATOR, USER, Record, activation, left, made, target

MARK = {"hone.dev/idempotency-key": "key"}


def trying(state, name="apply", outcome=None, **canary):
    obj = activation(name, outcome, proposal="p")
    obj["status"]["canary"] = {"state": state, "startedAt": "noon"} | canary
    return obj


def deployment(name, labels=None, annotations=None):
    template = {"metadata": {"annotations": dict(annotations or {})}, "spec": {}}
    return made("Deployment", name, labels, spec={"replicas": 2, "template": template})


def copied(side, data=None, suffix="1"):
    """A copy's ConfigMap, or without data its Deployment."""
    name, labels = f"agent-{side}-{suffix}", {"canary-of": "apply"}
    obj = made("ConfigMap", name, labels, data=dict(data)) if data else deployment(name, labels)
    obj["metadata"]["ownerReferences"] = [{"uid": "Activation-apply"}]
    return obj


class Tried(Record):
    def __init__(self):
        super().__init__()
        self["approval"]["spec"]["sealed"]["activation"] = {"canary": {"percent": 10}}
        self["write"]["metadata"]["annotations"] |= MARK
        steps = {
            "start": trying("starting"),
            "canary": copied("canary", CHANGED),
            "control": copied("control", BASE),
            "canary pods": copied("canary"),
            "control pods": copied("control"),
            "pass": trying("passed"),
        }
        entries = list(self.log.items())
        at = list(self.log).index("backup")
        entries[at:at] = [("original", (USER, deployment("agent"))), *((k, (OPERATOR, v)) for k, v in steps.items())]
        self.log = dict(entries) | {
            "applied": (OPERATOR, trying("passed", outcome="applied")),
            "restart": (OPERATOR, deployment("agent", annotations=MARK)),
        }
        self.deleted = [self[step]["metadata"]["uid"] for step in steps if step not in ("start", "pass")]


def promoted(record, after, by=USER):
    """Another Activation ran the canary, which came to that state, and this one asks to do without a verdict."""
    record.log["start"] = (OPERATOR, trying("starting", "first"))
    record.log["pass"] = (OPERATOR, trying(after, "first", outcome=after))
    record.log["apply"] = (by, activation("apply", proposal="p", promote=True))
    record.log["applied"] = (OPERATOR, activation("apply", "applied", proposal="p", promote=True))
    for step in ("canary", "control", "canary pods", "control pods"):
        record[step]["metadata"]["ownerReferences"] = [{"uid": "Activation-first"}]


def never_tried(record):
    promoted(record, "timed-out")
    for step in ("start", "canary", "control", "canary pods", "control pods", "pass"):
        del record.log[step]


def stop_forgotten(record):
    stopped = copy.deepcopy(record["approval"])
    stopped["status"]["canary"] = {"state": "stopped"}
    record.insert(None, (OPERATOR, stopped), (OPERATOR, record["approval"]))


def before_the_pass(obj):
    return lambda record: record.insert("pass", (OPERATOR, obj))


DOCTORED = {
    "untried": {
        "written while it runs": lambda r: r.insert("applied", r.log.pop("pass")),
        "written after its timeout": lambda r: r["pass"]["status"]["canary"].update(state="timed-out"),
        "passed after another was stopped": before_the_pass(trying("stopped", "first", outcome="stopped")),
        "promoted after a stop": lambda r: promoted(r, "stopped"),
        "promoted by the operator": lambda r: promoted(r, "timed-out", by=OPERATOR),
        "promoted with no canary at all": never_tried,
    },
    "copies": {
        "a canary on the base bytes": lambda r: r["canary"].update(data=BASE),
        "a control with a further key": lambda r: r["control"]["data"].update(more="Added."),
        "a second canary": before_the_pass(copied("canary", suffix="2")),
        "a second control": before_the_pass(copied("control", BASE, suffix="2")),
        "with no owner": lambda r: r["canary pods"]["metadata"].pop("ownerReferences"),
        "before the start was recorded": lambda r: r.insert("pass", r.log.pop("start")),
    },
    "untrue": {
        "another ending": left(trying("aborted", outcome="applied")),
        "another reason": left(trying("passed", outcome="applied", reasonCode="CanaryWorse")),
        "running again": lambda r: r.insert("applied", (OPERATOR, trying("measuring"))),
        "an ending erased": lambda r: r["applied"]["status"].pop("canary"),
        "a stop that the Proposal forgets": stop_forgotten,
        "a copy after the last sweep": lambda r: r.insert(
            None, (OPERATOR, trying("passed", outcome="applied", copiesRemoved=True)), r.log["canary"]
        ),
    },
    "twice": {
        "a promotion after the pass": lambda r: r.insert(
            "undo",
            (USER, target(BASE)),
            (USER, activation("again", "applied", proposal="p", promote=True)),
            (OPERATOR, target(CHANGED, "again")),
        )
    },
    "disturbed": {
        "scaled": lambda r: r["restart"]["spec"].update(replicas=1),
        "labelled": lambda r: r["restart"]["metadata"]["labels"].update(track="stable"),
        "annotated": lambda r: r["restart"]["metadata"].update(annotations={"tried": "true"}),
        "restarted before the write": lambda r: r.insert("write", r.log.pop("restart")),
        "a copy without its label": lambda r: r["canary pods"]["metadata"]["labels"].clear(),
        "a copy altered": lambda r: r.insert("pass", r.log["canary pods"]),
    },
    "orphaned": {
        "a ConfigMap": lambda r: r.deleted.remove("ConfigMap-agent-canary-1"),
        "a Deployment": lambda r: r.deleted.remove("Deployment-agent-control-1"),
        **{f"a {kind}": left(made(kind, "agent-canary-1-x", {"copy": "x"})) for kind in ("ReplicaSet", "Pod")},
    },
}


def test_a_true_record_passes(tmp_path):
    assert Tried().broken(tmp_path / "audit.jsonl") == set()


def test_a_person_may_promote_a_canary_that_timed_out(tmp_path):
    promoted(record := Tried(), "timed-out")
    assert record.broken(tmp_path / "audit.jsonl") == set()


def test_a_late_creation_may_make_the_same_copy_anew(tmp_path):
    record, late = Tried(), copied("canary", CHANGED)
    late["metadata"]["uid"] = "late"
    left(late)(record)
    record.deleted.append("late")
    assert record.broken(tmp_path / "audit.jsonl") == set()


@pytest.mark.parametrize(("invariant", "case"), [(name, case) for name, cases in DOCTORED.items() for case in cases])
def test_a_doctored_record_is_caught(tmp_path, invariant, case):
    DOCTORED[invariant][case](record := Tried())
    assert invariant in record.broken(tmp_path / "audit.jsonl")
