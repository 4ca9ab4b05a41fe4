"""The campaign's command line."""

import argparse
import asyncio
import os
import sys

from e2e.chaos import plan
from e2e.chaos.campaign import OPERATOR_LOG, conduct


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m e2e.chaos", description="Strike Hone with faults, and check it.")
    parser.add_argument("--seed", type=int, default=1)
    parser.set_defaults(plan=plan.full)
    for part, words in (
        (plan.short, "a few faults of most kinds, as in the end-to-end tests"),
        (plan.canaries, "only the stories with a canary"),
    ):
        parser.add_argument(f"--{part.__name__}", dest="plan", action="store_const", const=part, help=words)
    arguments = parser.parse_args()
    if os.environ.get("HONE_CLUSTER") != "bare" or "HONE_CLUSTER_HOST" not in os.environ:
        sys.exit("The campaign needs the bare node's audit log and API server. Run it as root: make chaos")
    result = asyncio.run(conduct(arguments.plan(arguments.seed)))
    print(f"Seed {arguments.seed}. The operator's log is {OPERATOR_LOG}.\n{result}")
    sys.exit(bool(result.failures))


if __name__ == "__main__":
    main()
