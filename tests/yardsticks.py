"""A builder for yardstick decisions."""

from hone.api.yardstick import YardstickDecision


def fields(goal="Tickets get solved", **more):
    return {
        "goal": goal,
        "measure": {"name": "reopened tickets", "direction": "lower", "scope": "production"},
        "proxies": [{"name": "exact match", "direction": "higher", "scope": "held-back tasks"}],
        "next": {"method": "Add tasks from reopened tickets", "bound": "two runs"},
    } | more


def decision(goal="Tickets get solved", **more):
    return YardstickDecision.parse(fields(goal, **more), "yardstick")
