import json
import os
import uuid

import pytest
import xdist

from e2e.cluster import OPERATOR, Space, execute, install

# These start first, so that the rest run beside them.
SLOWEST = ("canary", "conversations", "live", "path", "real_model", "recipes", "rollout", "sandbox", "schedule", "ui")


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: restarts the operator, so no other test may run beside it")


def pytest_sessionstart(session):
    # These tests install, kill and delete things, so they never run against whatever kubectl points at.
    if "HONE_CLUSTER_HOST" not in os.environ:
        pytest.exit("Run these tests with `make e2e`, which gives them a cluster of their own.", returncode=2)
    if not xdist.is_xdist_worker(session):
        install()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in SLOWEST)


@pytest.fixture(scope="module")
def spaces():
    made = []

    def make():
        made.append(Space(f"test-{uuid.uuid4().hex[:8]}"))
        metadata = {"name": made[-1].name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        execute("kubectl", "create", "-f-", given=json.dumps(namespace))
        return made[-1]

    yield make
    log = OPERATOR.kubectl("logs", "deployment/hone").stdout
    execute("kubectl", "delete", "namespace", *(each.name for each in made), "--wait=false")
    assert "Traceback" not in log, log


@pytest.fixture
def space(spaces):
    return spaces()
