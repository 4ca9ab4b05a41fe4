"""A Search with the real static gates, a scripted model, and an agent whose score follows from its profile.

A scripted model shows how replies are handled. It says nothing of what a real one gains.
"""

from hone.api.agent import ProfileMount
from hone.api.errors import BadInput
from hone.api.generators import Changes, GeneratorSpec
from hone.api.run import Gates
from hone.app.adapters import declared
from hone.ports.adapters import NoAllowance, Situation
from hone.profiles import checks
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces

PROMPT = "Route the ticket.\nPlease do take a great deal of care.\nTicket: {question}\n"
TOPICS = ("cards", "loans", "fraud", "fees")
VALIDATION = TOPICS * 2
POLICY = checks.Policy(Surfaces(), Gates(), ProfileMount(), {})
BLOCKED = "Criterion no-email goes from 100% to 25% on 8 validation tasks: 6 got worse and 0 better."
REWRITERS = ("gepa", "skill-edit", "attribute", "policy-edit", "trace-analyst")


def knows(profile, topic):
    """The agent gets a topic right once its profile names it."""
    return float(topic in "".join(profile.data.values()))


def adding(kind, line):
    """A reply that adds this line to PROMPT, in the form that this generator asks for."""
    whole = PROMPT.replace("Ticket:", f"{line}\nTicket:")
    forms = {"gepa": f"<new>{whole}</new>", "policy-edit": f"RULE: {line}", "trace-analyst": f"ADD: {line} [R1]"}
    return forms.get(kind, f"ADD: {line}")


def spec(kind, **options):
    first, *rest = kind.split("-")
    member = first + "".join(word.title() for word in rest)
    return GeneratorSpec.parse({"type": kind} | ({member: options} if options else {}), "generator")


def generator(kind):
    return declared("hone.generators")[kind].load()()


def offer(kind, data=None, *, tasks=24, has_model=True, **options):
    profile = Profile(data or {"prompt.md": PROMPT})
    situation = Situation(profile, POLICY.surfaces.by_key(profile.keys), tasks, True, has_model)
    return generator(kind).offer(spec(kind, **options), situation)


class FakeSearch:
    """`replies` are given in turn, the last for ever. None is a reply cut off, and an exception is raised."""

    policy = POLICY
    forbidden = None
    """A text for which a criterion blocks a candidate."""

    def __init__(self, *replies, data=None, score=knows, calls=None, objective="quality", margin=0.0, executions=None):
        self.baseline = Profile(data or {"prompt.md": PROMPT})
        self.replies, self.score, self.calls = list(replies), score, calls or (lambda task: [])
        self.tasks = [{"id": f"t{n}", "input": f"ticket {n}", "expected": TOPICS[n % 4], "tags": []} for n in range(24)]
        self.asked, self.analysis, self.candidates, self.measured = [], "", {}, set()
        self.context = {
            "generator": {},
            "baseline": self.baseline.fields(),
            "baseDigest": self.baseline.digest,
            "surfaces": POLICY.surfaces.by_key(self.baseline.keys),
            "seed": 7,
            "trainingTasks": len(self.tasks),
            "objective": objective,
            "qualityMargin": margin,
            "models": ["writer"],
            "allowance": {
                "executions": executions,
                "executionsPerCandidate": len(VALIDATION),
                "candidates": 0,
                "profileBytes": 100_000,
            },
        }

    async def run(self, kind, **options):
        self.context["allowance"]["candidates"] = offer(kind, self.baseline.data, **options).candidates
        await generator(kind).generate(spec(kind, **options), self)
        return list(self.candidates.values())

    async def training_tasks(self):
        for task in self.tasks:
            yield task

    async def ask(self, messages):
        self.asked.append(messages[-1]["content"])
        if "CAUSE:" in self.asked[-1]:
            return {"text": self.analysis or None, "reason": ""}
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return {"text": reply, "reason": "" if reply else "It was cut off inside <think>."}

    async def evaluate(self, tasks, changes=None):
        profile, refusal = self._check(changes or {})
        if refusal and profile != self.baseline:
            raise BadInput(refusal)
        self._charge(profile, tasks)
        by_id = {task["id"]: task for task in self.tasks}
        return [self._observe(profile, by_id[task]) for task in tasks]

    async def submit(self, changes, rationale, parent=None):
        profile, refusal = self._check(changes)
        if profile.digest not in self.candidates:
            if len(self.candidates) >= self.context["allowance"]["candidates"]:
                raise NoAllowance
            if not refusal:
                self._charge(profile, range(len(VALIDATION)))
            self.candidates[profile.digest] = profile.data | {
                "digest": profile.digest,
                "profile": profile,
                "rationale": rationale,
                "parent": parent,
                "refusal": refusal,
            }
        return {"digest": profile.digest, "accepted": not refusal, "reason": refusal}

    async def validation_scores(self, digest):
        assert not self.candidates[digest]["refusal"]
        profile = self.candidates[digest]["profile"]
        blocked = self.forbidden and self.forbidden in "".join(profile.data.values())
        return ({"blocked": BLOCKED} if blocked else {}) | {
            "done": True,
            "baseline": [self.score(self.baseline, topic) for topic in VALIDATION],
            "candidate": [self.score(profile, topic) for topic in VALIDATION],
            "usage": {"tokens": profile.size, "cost": None, "latency": 1.0},
            "baselineUsage": {"tokens": self.baseline.size, "cost": None, "latency": 1.0},
        }

    def _observe(self, profile, task):
        score = self.score(profile, task["expected"])
        output = task["expected"] if score else "other"
        seen = {"task": task["id"], "output": output, "score": score, "calls": self.calls(task)}
        return seen | {"failure": None, "feedback": None}

    def _check(self, changes):
        parsed = Changes.parse(changes, "changes")
        last = checks.check(self.baseline, parsed, self.policy)[-1]
        return self.baseline.apply(parsed), "" if last.result == "passed" else f"{last.name}: {last.message}"

    def _charge(self, profile, tasks):
        measured, limit = self.measured | {(profile.digest, task) for task in tasks}, self.context["allowance"]
        if limit["executions"] is not None and len(measured) > limit["executions"]:
            raise NoAllowance
        self.measured = measured
