"""The version of the built-in scorers. They share their readers, so they change versions together."""

from hone.api.tasks import ScorerSpec
from hone.ports.adapters import Judge, Scorer
from hone_adapters.scorers import version_1


class BuiltIn:
    version = 2
    pass_fail = True
    needs_expected = True

    def __init__(self, spec: ScorerSpec) -> None:
        self._spec = spec

    def at_version(self, version: int) -> Scorer | Judge:
        earlier = {1: version_1.SCORERS}
        return earlier[version][self._spec.type](self._spec)
