"""A Search for the generators that need no model, with every real gate and validator."""

from functools import cache

from hone.api.agent import ProfileMount
from hone.api.findings import Finding
from hone.api.run import Gates
from hone.app.adapters import installed
from hone.ports.adapters import Situation
from hone.profiles import checks
from hone.profiles.surfaces import Surfaces
from tests.adapters.generators.fake_search import FakeSearch, generator, spec

TODAY = "2026-06-15"


@cache
def policy():
    return checks.Policy(Surfaces(), Gates(), ProfileMount(), installed().validators)


def finding(subject, *surfaces, examples=()):
    told = {
        "rule": "rule",
        "pattern": f"{subject} failed",
        "subject": subject,
        "count": 3,
        "evidence": [],
        "advice": "",
    }
    return told | {"surfaces": list(surfaces), "examples": list(examples)}


def correction(asked, right, source="feedback/1"):
    return {"source": source, "input": asked, "corrected": right}


def document(source, text, date=None):
    return {"source": source, "text": text, "date": date}


def task(question, expected, *tags):
    return {"id": question, "input": question, "expected": expected, "tags": list(tags)}


class Searching(FakeSearch):
    def __init__(self, data, *, tasks=(), documents=(), findings=(), corrections=(), says=None, **more):
        """`says` gives the fields of an observation, from a profile and a task."""
        super().__init__(data=data, **more)
        self.policy = policy()
        self.tasks, self.named, self.says = list(tasks), documents, says or (lambda profile, task: {})
        self.context |= {"findings": findings, "corrections": corrections, "today": TODAY, "globs": Surfaces().globs}

    def offer(self, kind, **options):
        context = self.context
        findings = [
            Finding.model_construct(subject=f["subject"], pattern=f["pattern"], surface=f["surfaces"][0], also=[])
            for f in context["findings"]
        ]
        situation = Situation(
            self.baseline,
            context["surfaces"],
            len(self.tasks),
            bool(self.tasks),
            globs=context["globs"],
            findings=findings,
            corrections=len(context["corrections"]),
            documents=len(self.named),
            today=TODAY,
        )
        return generator(kind).offer(spec(kind, **options), situation)

    async def run(self, kind, **options):
        """The candidates, each of which has passed the gates."""
        self.context["allowance"]["candidates"] = self.offer(kind, **options).candidates
        await generator(kind).generate(spec(kind, **options), self)
        assert [each["refusal"] for each in self.candidates.values() if each["refusal"]] == []
        return list(self.candidates.values())

    async def documents(self):
        for each in self.named:
            yield each

    def _observe(self, profile, task):
        return super()._observe(profile, task) | self.says(profile, task)
