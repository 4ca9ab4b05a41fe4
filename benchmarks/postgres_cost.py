"""What a task costs PostgreSQL, when each is handed out and handed in alone, as those of a slow agent are.

python -m benchmarks.postgres_cost [--executions 400]
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

import psycopg

from benchmarks import slope, workload
from e2e import postgres

_COUNTS = """
    SELECT pg_current_wal_lsn() - '0/0', pg_snapshot_xmax(pg_current_snapshot())::text::bigint,
        pg_database_size(current_database())
    """


def _children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _totals(executions: int) -> list[float]:
    """Return the log's bytes, the commits that wrote, the database's bytes and the server's CPU seconds."""
    with tempfile.TemporaryDirectory(prefix="hone-bench-") as name, postgres.serving(folder := Path(name)) as server:
        agent = {"command": ["sh", "-c", "sleep 0.15; cat"], "concurrency": 1}
        measurement = {"parallelism": 1, "earlyStop": False}
        run = workload.write_run(folder, executions // 2, agent, "holdout", measurement=measurement)
        slope.output(sys.executable, "-m", "benchmarks.operated", run, server.url, cwd=folder)
        with psycopg.connect(server.url) as connection:
            counts = connection.execute(_COUNTS).fetchall()[0]
        # A child's time is counted once it has ended.
        before = _children()
        server.stop()
        return [*map(float, counts), _children() - before]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--executions", type=int, default=400)
    more = parser.parse_args().executions
    log, commits, size, cpu = (
        (large - small) / more for small, large in zip(_totals(40), _totals(40 + more), strict=True)
    )
    print("| for each execution | commits | write-ahead log | database | the server's CPU time |\n" + "|---" * 5 + "|")
    print(f"| one at a time | {commits:.1f} | {log / 1000:.1f} KB | {size / 1000:.1f} KB | {1000 * cpu:.1f} ms |")


if __name__ == "__main__":
    main()
