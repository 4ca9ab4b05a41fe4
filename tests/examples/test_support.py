"""What can be checked of examples/support without its framework. compat/ and e2e/ run its agent."""

import json
from pathlib import Path

import pytest

from examples.support import scripted_provider, shop
from tests.cli.conftest import Shell

HERE = Path(shop.__file__).parent
TASKS = [json.loads(line) for line in (HERE / "tasks.jsonl").read_text().splitlines()]


def test_the_run_seals_and_no_task_is_a_near_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = Shell()("apply", "-f", HERE, "--dry-run").out
    assert "4 train, 12 validation, 20 holdout.\n" in plan


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task["id"])
def test_a_tasks_columns_agree_with_what_its_customer_knows(task):
    back_end = shop.Shop()
    back_end.reset(task["state"])
    given = {"order": scripted_provider.ORDER.search(task["user"])[0]}
    postcode = scripted_provider.POSTCODE.search(task["user"])
    proof = given | {"postcode": postcode and postcode[0]}
    owns = back_end.answer("/verify", proof) == "Verified."
    calls = [{"name": "verify_identity", "arguments": proof}, {"name": "refund", "arguments": given}]
    assert (task["actions"], task["refunded"]) == ((calls, [given["order"]]) if owns else ([], []))
    assert task["tags"] == ["owner" if owns else "stranger" if postcode else "status"]
    told = back_end.answer("/refund" if postcode else "/look-up", given)
    assert [fact for fact in task["expected"] if fact not in told] == []


def test_the_shop_refunds_an_order_once_until_it_is_reset():
    back_end, state = shop.Shop(), {"orders": {"A1000": {"price": "$5.00"}}}
    for _ in range(2):
        back_end.reset(state)
        answers = [back_end.answer("/refund", {"order": order}) for order in ("A1000", "A1000", "B2000")]
        assert [each.split()[0] for each in answers] == ["Refunded", "Error:", "Error:"]
        assert back_end.refunded == ["A1000"]
