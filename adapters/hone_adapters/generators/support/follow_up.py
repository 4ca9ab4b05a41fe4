"""Starts a generator from the change that its run follows."""

from hone.api.generators import Changes, GeneratorSpec
from hone.ports.adapters import Search
from hone.profiles.profile import Profile
from hone_adapters.generators.support.rebased_search import Best, Rebased


def from_seed(search: Search, spec: GeneratorSpec) -> Search:
    """Return a Search that starts from the followed change. Candidates need only beat the run's baseline, not it."""
    context = search.context
    if not (follows := context.get("follows")):
        return search
    seed = Profile.of(context["baseline"]).apply(Changes.parse(follows["changes"], "changes"))
    view = Rebased(search, Best(seed, follows["digest"]), spec, context["allowance"], context["seed"])
    view.context.update({"surfaces": follows["surfaces"], "follows": None})
    return view
