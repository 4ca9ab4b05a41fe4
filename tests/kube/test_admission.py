from datetime import UTC, datetime

import pytest

from hone.kube.admission import KubeAdmission
from hone.kube.client import Absent
from tests.runs import StoppedClock


class Server:
    def __init__(self):
        self.policy = {"metadata": {"creationTimestamp": "2030-01-01T00:00:00Z"}}
        self.binding = {
            "metadata": {"creationTimestamp": "2030-01-02T00:00:00Z"},
            "spec": {"validationActions": ["Deny"]},
        }

    async def call(self, method, path):
        if found := self.binding if "bindings/" in path else self.policy:
            return found
        raise Absent(path)


async def test_a_policy_is_in_force_from_just_after_the_later_of_it_and_its_binding():
    assert await KubeAdmission(Server(), StoppedClock()).since(("one",)) == datetime(2030, 1, 2, 0, 0, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    ("part", "value"), [("policy", None), ("binding", None), ("binding", {"spec": {"validationActions": ["Warn"]}})]
)
async def test_one_that_has_gone_or_only_warns_is_not_whatever_was_read_before(part, value):
    admission = KubeAdmission(server := Server(), StoppedClock())
    assert await admission.since(("one",))
    setattr(server, part, value)
    assert await admission.since(("one",)) is None
