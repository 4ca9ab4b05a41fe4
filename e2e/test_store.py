"""Backup and restore, with the commands of docs/guides/store.md."""

import subprocess

import pytest

from e2e import objects
from e2e.cluster import OPERATOR, ROOT, execute, holds

pytestmark = pytest.mark.alone


def in_the_pod(*words, given=b""):
    command = ["kubectl", "-n", OPERATOR.name, "exec", "-i", "deploy/hone", "--", "hone", "store", *words]
    return subprocess.run(command, input=given, capture_output=True, timeout=420)


def upgrade(settings):
    chart = ("hone", ROOT / "charts/hone", "--namespace", OPERATOR.name)
    execute("helm", "upgrade", *chart, "--reset-then-reuse-values", "--set", settings)
    OPERATOR.kubectl("rollout", "status", "deployment/hone", "--timeout=180s")


def test_a_backup_of_the_running_operator_replaces_a_damaged_store(space):
    space.apply(objects.target())
    (name,) = space.proposals(objects.run())
    backup = in_the_pod("backup", "-")
    assert backup.returncode == 0, backup.stderr
    (lost,) = space.proposals(objects.run("after-the-backup"))
    assert b"maintenance=true" in in_the_pod("restore", "-", given=backup.stdout).stderr
    try:
        upgrade("maintenance=true")
        damage = "open('/var/lib/hone/store.db', 'w').write('damaged' * 1000)"
        OPERATOR.kubectl("exec", "deploy/hone", "--", "python", "-c", damage)
    finally:
        restored = in_the_pod("restore", "-", given=backup.stdout)
        upgrade("maintenance=false")
    assert restored.returncode == 0, restored.stderr
    assert not holds(space.until(f"proposal/{lost}", lambda each: holds(each, "EvidenceLost")), "Ready")
    space.review(name)
    assert space.outcome(f"activation/{name}")["status"]["outcome"] == "applied"
