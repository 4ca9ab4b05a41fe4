"""A FakeSearch with findings from a real diagnosis, and with the real validators."""

import io
from dataclasses import replace

from hone.app import adapters
from hone.observe.observation import observe
from hone.ports.adapters import Situation
from hone.profiles.surfaces import Surfaces
from tests.adapters.generators.fake_search import POLICY, FakeSearch, generator, spec

INSTALLED = adapters.installed()


class Mending(FakeSearch):
    """`observed` gives what else an observation of a task holds."""

    def __init__(self, data, *replies, seen=None, globs=None, observed=lambda task: {}, **more):
        super().__init__(*replies, data=data, **more)
        self.policy = replace(POLICY, surfaces=Surfaces(globs), validators=INSTALLED.validators)
        self.observed = observed
        sources = [("session.jsonl", io.BytesIO(seen.text.encode()))] if seen else []
        self.findings = observe(sources, INSTALLED.traces, {}).findings
        self.context["surfaces"] = self.policy.surfaces.by_key(self.baseline.keys)
        self.context["globs"] = {name: each for name, each in self.policy.surfaces.globs.items() if each}
        self.context["findings"] = [each.sent() for each in self.findings]

    def offer(self, kind, *, listed=False, has_model=True, **options):
        situation = Situation(self.baseline, self.context["surfaces"], len(self.tasks), True, has_model)
        situation = replace(situation, globs=self.context["globs"], findings=self.findings, listed=listed)
        return generator(kind).offer(spec(kind, **options), situation)

    async def run(self, kind, **options):
        """The changed keys of each candidate. Every one must pass the gates."""
        self.context["allowance"]["candidates"] = self.offer(kind, listed=True, **options).candidates
        await generator(kind).generate(spec(kind, **options), self)
        assert [each["refusal"] for each in self.candidates.values() if each["refusal"]] == []
        profiles = [each["profile"] for each in self.candidates.values()]
        return [{key: each.data[key] for key in self.baseline.changed_keys(each)} for each in profiles]

    def _observe(self, profile, task):
        return super()._observe(profile, task) | self.observed(task)


def step(tool, arguments=None, error=""):
    return {"kind": "tool", "name": tool, "arguments": arguments, "failed": bool(error), "message": error}
