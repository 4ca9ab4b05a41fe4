"""Sends the notifications in the outbox, apart from the reconcilers, so that no webhook can delay or fail one."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable

from hone.api import names
from hone.api.errors import BadInput
from hone.engine.notifications import webhook
from hone.ports.clock import Clock
from hone.ports.records import Records, Unreachable
from hone.ports.store import Notification, Outbox
from hone.wire.canonical import fingerprint

_HOUR = 3600
_FIRST_WAIT, _LONGEST_WAIT = 5, _HOUR
LONGEST_LIFE = 72 * _HOUR
_REMEMBERED = 7 * 24 * _HOUR
_PATIENCE, _POLL_SECONDS = 15.0, 1.0

log = logging.getLogger(__name__)


class Sender:
    def __init__(
        self,
        records: Records,
        outbox: Outbox,
        clock: Clock,
        report: Callable[[str], None] = log.warning,
        patience: float = _PATIENCE,
    ) -> None:
        self._records, self._outbox, self._clock = records, outbox, clock
        self._report, self._patience = report, patience
        self._sending: dict[str, asyncio.Task[None]] = {}
        """One sending task for each tenant, so that none waits for another's webhook."""

    async def run(self) -> None:
        """Send notifications as they fall due, until cancelled."""
        try:
            while True:
                self._start()
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            await self._stop()

    async def flush(self, seconds: float) -> None:
        """Send what is due, for no longer than this. The rest stays in the outbox."""
        try:
            self._start()
            if self._sending:
                await asyncio.wait(self._sending.values(), timeout=seconds)
        finally:
            await self._stop()

    def _start(self) -> None:
        self._sending = {tenant: task for tenant, task in self._sending.items() if not task.done()}
        try:
            for tenant in {each.tenant for each in self._outbox.due(self._now())} - self._sending.keys():
                self._sending[tenant] = asyncio.create_task(self._drain(tenant))
        except Exception as error:
            self._report(f"The outbox cannot be read: {error}")

    async def _stop(self) -> None:
        for task in self._sending.values():
            task.cancel()
        await asyncio.gather(*self._sending.values(), return_exceptions=True)

    def _now(self) -> float:
        return self._clock.now().timestamp()

    async def _drain(self, tenant: str) -> None:
        try:
            while notification := next((each for each in self._outbox.due(self._now()) if each.tenant == tenant), None):
                if not await self._attempt(notification):
                    return
                # Locally nothing else need yield, and a backlog must not outlast the deadline.
                await asyncio.sleep(0)
        except Exception as error:
            # Only its type, since an unforeseen message could hold the URL.
            self._report(f"A notification will be tried again ({type(error).__name__}).")

    async def _attempt(self, notification: Notification) -> bool:
        """Try to send a notification, and return whether it is finished with: sent or given up."""
        if self._now() - notification.created > LONGEST_LIFE:
            self._close(notification)
            await self._warn(notification, f"It was given up after {LONGEST_LIFE // _HOUR} hours.")
            return True
        # Counted first, so that an attempt that is cut short is also waited after.
        self._outbox.postpone(notification, self._now() + (wait := backoff(notification)))
        records = self._records
        secret = await records.get(names.SECRET, notification.namespace, webhook.SECRET)
        # Read after the Secret, which could otherwise be that of a namespace made again under the same name.
        if secret is None or await records.tenant(notification.namespace) != notification.tenant:
            self._close(notification)
            return True
        if refusal := names.unlabelled(secret, names.ENDPOINT):
            self._close(notification)
            await self._warn(notification, str(refusal))
            return True
        try:
            endpoint = webhook.webhook_of(secret)
            reply = await webhook.send(
                endpoint, notification.id, int(self._now()), notification.body.encode(), self._patience
            )
        except BadInput as error:
            reply = webhook.Reply(str(error))
        if done := reply.fault is None or reply.gone:
            self._close(notification)
        else:
            self._outbox.postpone(notification, self._now() + max(wait, min(reply.retry_after, _LONGEST_WAIT)))
        if reply.fault and (done or not notification.attempts):
            then = f'Mend or delete Secret "{webhook.SECRET}".' if done else "It will be tried again."
            await self._warn(notification, f"{then} {reply.fault}")
        return done

    def _close(self, notification: Notification) -> None:
        self._outbox.close(notification, self._now() - _REMEMBERED)

    async def _warn(self, notification: Notification, why: str) -> None:
        about, records = json.loads(notification.body)["data"], self._records
        message = f"The notification of {about['kind']} {notification.namespace}/{about['name']} was not sent. {why}"
        self._report(message)
        with contextlib.suppress(Unreachable):
            obj = await records.get(about["kind"], notification.namespace, about["name"])
            if obj and obj["metadata"]["uid"] == about["uid"]:
                await records.post_event(obj, "NotificationFailed", message, warning=True)


def backoff(notification: Notification) -> float:
    """Return the seconds until the next try: exponential backoff with jitter, so failures do not retry together."""
    jitter = int(fingerprint(notification.id, notification.attempts)[:2], 16) / 1024
    return min(_FIRST_WAIT * 2.0 ** min(notification.attempts, 20), _LONGEST_WAIT) * (1 - jitter)
