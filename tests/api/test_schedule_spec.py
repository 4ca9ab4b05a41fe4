import json
from datetime import datetime

import pytest

from hone.api import crds
from hone.api.cron import Cron
from hone.api.objects import validate
from hone.api.run import RunRequest
from hone.api.schedule import ScheduleSpec
from tests.reasons import refused_as
from tests.schedules import improvement_schedule

TEMPLATE = improvement_schedule()["spec"]["template"]


def ticks(schedule, start, number, zone="UTC"):
    cron, found = Cron.parse(schedule, zone), [datetime.fromisoformat(f"{start}Z")]
    for _ in range(number):
        found.append(cron.after(found[-1]))
        assert cron.latest(found[-1]) == found[-1]
    return [f"{each:%m-%d %H:%M}" for each in found[1:]]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("@weekly", ["01-06 00:00", "01-13 00:00"]),
        ("0 3 ? * mon", ["01-07 03:00", "01-14 03:00"]),
        ("0 0 2 * 5", ["01-02 00:00", "01-04 00:00"]),
        ("0 0 */10 * 5", ["01-04 00:00", "01-11 00:00"]),
        ("0 0 */1 * 5", ["01-04 00:00", "01-11 00:00"]),
        ("0 0 29 2 *", ["02-29 00:00", "02-29 00:00"]),
    ],
)
def test_a_schedule_names_the_times_that_it_does_in_a_cronjob(schedule, expected):
    assert ticks(schedule, "2030-01-01T00:00", 2) == expected


def test_a_daily_time_comes_once_on_the_days_when_the_clocks_change():
    assert ticks("30 2 * * *", "2030-03-30T00:00", 3, "Europe/Paris") == ["03-30 01:30", "03-31 01:00", "04-01 00:30"]
    assert ticks("30 2 * * *", "2030-10-26T00:00", 3, "Europe/Paris") == ["10-26 00:30", "10-27 00:30", "10-28 01:30"]
    assert ticks("30 2 * * *", "2030-10-27T01:15", 1, "Europe/Paris") == ["10-28 01:30"]
    assert ticks("@hourly", "2030-10-26T23:30", 3, "Europe/Paris") == ["10-27 00:00", "10-27 01:00", "10-27 02:00"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"schedule": ""}, "five fields"),
        ({"schedule": "* * * * * *"}, "five fields"),
        ({"schedule": "@every 1h"}, "five fields"),
        ({"schedule": "0 24 * * *"}, "bad hour"),
        ({"schedule": "0 0 31 2 *"}, "bad day-of-month"),
        ({"schedule": "0 0 * * 5#9"}, "bad day-of-week"),
        ({"schedule": "0 0 * * 5L/2,1"}, "not valid"),
        ({"schedule": "0 0 * * 1#2/2"}, "not valid"),
        ({"schedule": "CRON_TZ=UTC 0 0 * * *"}, "Set timeZone"),
        ({"schedule": "@daily", "timeZone": "Europe/Pari"}, 'Did you mean "Europe/Paris"'),
        ({"schedule": "@daily", "timeZone": "../etc"}, "tz database"),
        ({"timeZone": "UTC"}, "need schedule"),
        ({"budget": {"period": "24h"}}, "at least one of"),
        ({"budget": {"period": "0s", "executions": 1000}}, "1m or more"),
        ({"budget": {"period": "24h", "executions": 999}}, "worst case"),
        ({"budget": {"period": "24h", "usd": "5"}}, "needs template.spec.budget.usd"),
        ({"template": TEMPLATE | {"metadata": {"annotations": {"hone.dev/author": "bob"}}}}, "Hone's to set"),
        ({"template": TEMPLATE | {"metadata": {"labels": {"hone.dev/one-off": "true"}}}}, "Hone's to set"),
        ({"template": {"spec": TEMPLATE["spec"] | {"suspend": True}}}, "on the schedule instead"),
        ({"template": {"spec": TEMPLATE["spec"] | {"replays": "a"}}}, "Hone alone"),
        ({"template": {"spec": {}}}, "target is required"),
        ({"name": "x" * 32}, "at most 31 characters"),
    ],
)
def test_a_mistake_is_refused_with_the_way_out(spec, words):
    with refused_as("InvalidSpec", words):
        validate(improvement_schedule(**spec))


def test_a_template_has_the_rules_of_a_run_but_for_those_against_edits():
    run, template = (json.dumps(crds.schema(each)) for each in (RunRequest, ScheduleSpec))
    assert "oldSelf" in run and "oldSelf" not in template and "readOnly needs evidence" in template
