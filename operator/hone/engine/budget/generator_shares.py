"""Each generator's share of tokens and dollars: equal among those still at work, so none is left unused."""

from hone.engine.budget import token_budget
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import Amount, GeneratorState
from hone.ports.adapters import NoAllowance
from hone.ports.store import Trial
from hone.profiles.profile import Profile

_BYTES_A_TOKEN = 3


def payer(run: Run, trial: Trial) -> str | None:
    """The generator that first asked for this profile. The baseline and the final measurement are everyone's."""
    return None if trial.phase == "final" else run.store.document("payer", trial.profile)


def expected(run: Run, profile: Profile, executions: int) -> Amount:
    """What measuring a profile is likely to take: the pilot's mean, and more for a longer profile."""
    typical = run.state.typical
    extra = max(0, profile.size - run.baseline.size) // _BYTES_A_TOKEN if run.manifest.models_for("agent") else 0
    return typical.scaled((typical.tokens + extra) * executions, max(1, typical.tokens))


def require(run: Run, name: str, *, asking: Amount | None = None, measuring: Amount | None = None) -> None:
    """Raise NoAllowance unless the share covers it. Shares are estimates; the meter alone holds the budget."""
    state, own = run.state, run.state.generators[name]
    working = [each for each in state.generators.values() if not each.finished]
    claim = own.asked + (asking or Amount()) + own.measured.at_least(own.promised + (measuring or Amount()))
    shared = token_budget.committed(run) - sum(
        (each.asked + each.measured for each in state.generators.values()), Amount()
    )
    planned = run.trials.count("validation", run.manifest.base_digest)
    owed = expected(run, run.baseline, len(run.manifest.validation) * len(run.manifest.repeats) - planned)
    others = sum((_claim(each) for each in state.generators.values() if each.finished), Amount())
    needed = shared + owed + others + claim.scaled(len(working))
    if not needed.within(state.budget):
        with run.transaction():
            own.refused, state.needed = True, state.needed.at_least(needed)
        raise NoAllowance("This generator's share of the tokens or dollars does not cover that.")


def _claim(generator: GeneratorState) -> Amount:
    return generator.asked + generator.measured.at_least(generator.promised)
