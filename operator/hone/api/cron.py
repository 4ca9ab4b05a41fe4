"""The times that a cron expression names, in the syntax of a CronJob."""

import re
import zoneinfo
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from cronsim import CronSim, CronSimError

from hone.api.errors import meant, quote

MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
FORM = 'schedule must be five fields, as in "0 3 * * 1", or one of ' + ", ".join(MACROS)
_DAY, _WEEKDAY = 2, 4


@cache
def _zones() -> list[str]:
    # "localtime" is the machine's own zone, which differs between a laptop and the operator.
    return sorted(zoneinfo.available_timezones() - {"localtime"})


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: zoneinfo.ZoneInfo

    @classmethod
    def parse(cls, schedule: str, zone: str) -> "Cron":
        """Read a schedule and its time zone. Raises ValueError, with a message for the user."""
        if zone not in _zones():
            hint = f". {close}" if (close := meant(zone, _zones())) else ", such as Europe/Paris"
            raise ValueError(f"timeZone {quote(zone)} is not a name in the tz database{hint}")
        fields = MACROS.get(schedule.strip(), schedule).replace("?", "*").split()
        if len(fields) != 5:
            raise ValueError(FORM)
        # Where both fields of the day are restricted, either may match. A CronJob counts */2 as restricted, and cronsim
        # would not.
        for index, every in ((_DAY, "1-31"), (_WEEKDAY, "0-6")):
            fields[index] = re.sub(r"^\*(?=/(?!1$))", every, fields[index])
        cron = cls(" ".join(fields), zoneinfo.ZoneInfo(zone))
        try:
            if cron.after(datetime(2000, 1, 1, tzinfo=UTC)) is None:
                raise CronSimError("No such day")
        except CronSimError as error:
            raise ValueError(
                f"schedule {quote(schedule)} is not valid ({str(error).lower()}). "
                "Its fields are the minute, the hour, the day of the month, the month and the day of the week"
            ) from None
        return cron

    def _ticks(self, start: datetime, *, reverse: bool) -> Iterator[datetime]:
        return (tick.astimezone(UTC) for tick in CronSim(self.expression, start.astimezone(self.zone), reverse))

    # In the hour that a change of the clocks repeats, cronsim can give a time on the wrong side of the start.

    def after(self, time: datetime) -> datetime | None:
        return next((tick for tick in self._ticks(time, reverse=False) if tick > time), None)

    def latest(self, time: datetime) -> datetime | None:
        """Return the last tick up to and including this time."""
        start = time.replace(microsecond=0) + timedelta(seconds=1)
        return next((tick for tick in self._ticks(start, reverse=True) if tick <= time), None)
