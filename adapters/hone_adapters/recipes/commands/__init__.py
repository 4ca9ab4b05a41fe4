"""The commands of `hone recipe`."""

from hone.ports.commands import CommandGroup

GROUP = CommandGroup(
    "Check, run, evaluate and compose pipelines of specialists.",
    {
        "check": f"{__name__}.check:check",
        "run": f"{__name__}.run:run",
        "serve": f"{__name__}.run:serve",
        "eval": f"{__name__}.trust:evaluate",
        "trust": f"{__name__}.trust:approve",
        "compose": f"{__name__}.compose:compose",
    },
)
