"""The campaign's command line."""

import argparse
import asyncio
import os
import sys

from e2e.chaos import plan
from e2e.chaos.campaign import conduct, plan_log


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m e2e.chaos", description="Strike Hone with faults, and check it.")
    parser.add_argument("--seed", type=int, default=1)
    parser.set_defaults(plans=[plan.full, plan.replicas])
    for part, words in (
        (plan.short, "a few faults of most kinds, as in the end-to-end tests"),
        (plan.canaries, "only the stories with a canary"),
        (plan.full, "only the campaign against one pod on SQLite"),
        (plan.replicas, "only the campaign against three replicas on PostgreSQL"),
    ):
        parser.add_argument(f"--{part.__name__}", dest="plans", action="store_const", const=[part], help=words)
    arguments = parser.parse_args()
    if os.environ.get("HONE_CLUSTER") != "bare" or "HONE_CLUSTER_HOST" not in os.environ:
        sys.exit("The campaign needs the bare node's audit log and API server. Run it as root: make chaos")
    results = []
    for make in arguments.plans:
        results.append(result := asyncio.run(conduct(make(arguments.seed))))
        print(f"Plan {make.__name__}, seed {arguments.seed}. The log is {plan_log(result.plan)}.\n{result}", flush=True)
    failures = sum(len(each.failures) for each in results)
    print(f"In all, {sum(len(each.landed) for each in results):,} faults landed, and {failures} things went wrong.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
