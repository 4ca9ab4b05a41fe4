"""A true record of a campaign, for tests to doctor."""

import json

from e2e.chaos.checker import check
from e2e.chaos.checker.history import read_audit_log
from e2e.chaos.checker.replicas import LEASE, Act, Outage, Tenure, Witnessed
from e2e.chaos.checker.store import Snapshot, StoredRun
from hone.profiles.profile import Profile

OPERATOR, USER = "system:serviceaccount:hone-system:hone", "someone"
BASE, CHANGED = {"prompt.md": "é", "notes": "Kept."}, {"prompt.md": "Better.", "notes": "Kept."}


def made(kind, name, labels=None, **fields):
    labels = {f"hone.dev/{key}": value for key, value in (labels or {}).items()}
    metadata = {"namespace": "a", "name": name, "uid": f"{kind}-{name}", "labels": labels}
    return {"kind": kind, "metadata": metadata} | fields


def target(data, by=None):
    obj = made("ConfigMap", "profile", {"target": "true"}, data=dict(data))
    obj["metadata"]["annotations"] = {"hone.dev/revert": f"hone revert {by} -n a"} if by else {}
    return obj


def activation(name, outcome=None, **spec):
    return made("Activation", name, spec=spec, status={"outcome": outcome})


def receipt(task, score=1):
    return json.dumps({"phase": "final", "profile": "p", "task": task, "repeat": 0, "score": score})


class Record:
    """`log` has who wrote what, by the name of the step."""

    def __init__(self):
        sealed = {
            "runUid": "ImprovementRun-run",
            "candidate": "c",
            "target": {"uid": "ConfigMap-profile"},
            "baseDigest": Profile(BASE).digest,
            "candidateDigest": Profile(CHANGED).digest,
        }
        own, approved = {"run-uid": "ImprovementRun-run"}, {"sealed": sealed, "review": {"decision": "approve"}}
        ended = {"outcome": "proposed", "spend": {"executions": 3}}
        budget = {"executions": 3, "tokens": 100}
        self.log = {
            "target": (USER, target(BASE)),
            "run": (OPERATOR, made("ImprovementRun", "run", spec={"budget": budget}, status=ended)),
            "candidate": (OPERATOR, made("Candidate", "c", own, spec={"changes": {"set": {"prompt.md": "Better."}}})),
            "proposal": (OPERATOR, made("Proposal", "p", own, spec={"sealed": sealed})),
            "approval": (USER, made("Proposal", "p", own, spec=approved, status={"activationRequested": True})),
            "apply": (OPERATOR, activation("apply", proposal="p")),
            "backup": (OPERATOR, made("ConfigMap", "backup", {"backup-of": "x", "activation-uid": "Activation-apply"})),
            "write": (OPERATOR, target(CHANGED, "apply")),
            "applied": (OPERATOR, activation("apply", "applied", proposal="p")),
            "undo": (USER, activation("undo", revert="apply")),
            "restore": (OPERATOR, target(BASE, "undo")),
            "undone": (OPERATOR, activation("undo", "applied", revert="apply")),
        }
        self.early = StoredRun("a", 2, 1, [receipt("x")], active=True, look=1, tokens=70, token_budget=100)
        receipts = [receipt("x"), receipt("y", None), receipt("y")]
        self.late = StoredRun("a", 3, 0, receipts, look=1, tokens=100, token_budget=100)
        self.snapshots = [
            Snapshot({"ImprovementRun-run": run}, {"a": 2}, None, {"a": run.tokens}, {("a", "run"): [receipt("x")]})
            for run in (self.early, self.late)
        ]
        tenures = [Tenure(1, LEASE, ("old",)), Tenure(3, LEASE, ("new",))]
        tenures += [
            Tenure(1, "a/run", ("hone-1", "old")),
            Tenure(3, "a/run", ("hone-2", "new")),
            Tenure(5, "a/run", ()),
        ]
        acts = [Act(2, LEASE, "old", "a target"), Act(4, LEASE, "old", "a target", changed=False)]
        acts += [Act(2, "a/run", "hone-1", "receipts"), Act(4, "a/run", "new", "a Job")]
        self.seen = Witnessed(tenures, acts)
        self.outage = None
        """The last step before the database went down, and the last before it was back."""
        self.unlogged, self.deleted = [], []

    def __getitem__(self, step):
        return self.log[step][1]

    def insert(self, before, *entries):
        steps = list(self.log.items())
        at = list(self.log).index(before) if before else len(steps)
        self.log = dict([*steps[:at], *((object(), entry) for entry in entries), *steps[at:]])

    def by(self, user, step):
        self.log[step] = (user, self[step])

    def broken(self, path):
        events, remains = [], {}
        for number, (step, (user, obj)) in enumerate(self.log.items()):
            metadata = obj["metadata"] | {"resourceVersion": str(number)}
            remains[metadata["uid"]] = obj | {"metadata": metadata}
            event = {"verb": "update", "user": {"username": user}, "responseObject": remains[metadata["uid"]]}
            events += [event | {"responseStatus": {"code": 200}}] * (step not in self.unlogged)
            events.append(event | {"responseStatus": {"code": 409}, "responseObject": {"kind": "Status"}})
        # The order of the log is not that of the writes.
        path.write_text("".join(json.dumps(each) + "\n" for each in reversed(events)) + '{"half a li')
        kept = [obj for uid, obj in remains.items() if uid not in self.deleted]
        self.seen.outages = [Outage("a", *map(list(self.log).index, self.outage))] if self.outage else []
        return {each.invariant for each in check(read_audit_log(path), self.snapshots, kept, self.seen)}


def left(obj):
    return lambda record: record.insert(None, (OPERATOR, obj))
