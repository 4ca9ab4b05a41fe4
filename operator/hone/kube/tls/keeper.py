"""Keeps the operator's certificate fresh. It lives in a Secret that all replicas read, and never in the store."""

import asyncio
import base64
import contextlib
import logging
import ssl
from collections.abc import AsyncIterator, Mapping
from datetime import timedelta
from typing import Any

from hone.api import names
from hone.api.names import Object
from hone.kube.tls import issuing
from hone.kube.tls.identity import Identity, Unusable
from hone.ports.clock import Clock, timestamp
from hone.ports.records import Conflict, Records, Refused, Unreachable
from hone.wire.tls import AUTHORITIES_KEY, AUTHORITIES_MAP, Trust, server_name

ISSUED_SECRET = "hone-issued-tls"
_REFRESH_SECONDS, _RETRY_SECONDS = 10, 1
_TRIES = 3
_WARNED_AHEAD = timedelta(days=7)

log = logging.getLogger(__name__)


class Keeper:
    """Serves with the user's Secret if `secret` names one, and else with a certificate that it issues."""

    def __init__(
        self, records: Records, clock: Clock, namespace: str, service: str, address: str, secret: str | None = None
    ) -> None:
        self._records, self._clock, self._namespace, self._users_secret = records, clock, namespace, secret
        self._name = server_name(service, namespace)
        self._hosts = [self._name, f"{self._name}.cluster.local", f"{service}.{namespace}", service, address]
        self._identity: Identity | None = None
        self._data: Mapping[str, bytes] | None = None
        self._fault: str | None = None
        self.server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        """The context to listen with. Each new connection gets the certificate of that moment."""
        self.server.sni_callback = self._choose

    @property
    def problem(self) -> str | None:
        """Why no client can connect, or None if they can."""
        if self._identity and self._identity.expires > self._clock.now():
            return None
        return f"The operator has no valid TLS certificate. {self._fault or ''}".rstrip()

    @property
    def trust(self) -> Trust | None:
        """What a new client should trust, or None while there is a `problem`."""
        return self._identity.trust if self._identity and not self.problem else None

    def convinces(self, trust: Trust) -> bool:
        """Whether a client that was given that trust earlier still accepts the operator. True while that is unknown."""
        return self._identity is None or self._identity.convinces(trust)

    def peer(self) -> dict[str, Any]:
        """The options of an aiohttp request that verify another replica at its pod's address. Ask for each request."""
        # Without a certificate there is nothing to trust, and such a context refuses every server.
        context = self._identity.client if self._identity else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return {"ssl": context, "server_hostname": self._name}

    @contextlib.asynccontextmanager
    async def kept_fresh(self) -> AsyncIterator["Keeper"]:
        async def keep() -> None:
            while True:
                await asyncio.sleep(_RETRY_SECONDS if self.problem else _REFRESH_SECONDS)
                try:
                    await self.refresh()
                except Exception:
                    # Were this task to end, the certificate would expire unnoticed.
                    log.exception("The TLS certificate could not be refreshed.")

        await self.refresh()
        task = asyncio.create_task(keep())
        try:
            yield self
        finally:
            task.cancel()

    async def refresh(self) -> None:
        """Read the Secret again, and renew what is due. After a fault, the certificate in use stays."""
        try:
            for _ in range(_TRIES):
                # Another replica wrote first, and the next try takes what it wrote.
                with contextlib.suppress(Conflict):
                    await self._refresh()
                    break
            fault = self._expiry()
        except Unusable as error:
            fault = (
                f'Secret "{self._users_secret or ISSUED_SECRET}" in namespace "{self._namespace}" cannot be used for '
                f"TLS: {error}. Mend it, or change the chart's tls.secretName."
            )
        except Refused as error:
            fault = f"The TLS certificate cannot be kept: {str(error).rstrip('.')}. To mend that, run helm upgrade."
        except (Unreachable, OSError) as error:
            fault = f"The TLS certificate could not be read again: {error}"
        if fault and fault != self._fault:
            log.log(logging.ERROR if self.problem else logging.WARNING, "%s", fault)
        self._fault = fault

    def _expiry(self) -> str | None:
        """Warn of a user's certificate that nothing has renewed."""
        if not self._identity or self._identity.expires > self._clock.now() + _WARNED_AHEAD:
            return None
        secret, expires = self._users_secret or ISSUED_SECRET, timestamp(self._identity.expires)
        return f'The certificate in Secret "{secret}" is valid until {expires}. Renew it.'

    async def _refresh(self) -> None:
        # Read before the Secret, so that a slow replica cannot publish old authorities over new ones.
        published = await self._records.get(names.CONFIG_MAP, self._namespace, AUTHORITIES_MAP)
        secret = await self._records.get(names.SECRET, self._namespace, self._users_secret or ISSUED_SECRET)
        data = {key: base64.b64decode(value) for key, value in ((secret or {}).get("data") or {}).items()}
        if self._users_secret and secret is None:
            raise Unusable("it does not exist")
        if not self._users_secret and (due := issuing.renewed(data, self._hosts, self._clock.now())) != data:
            encoded = {key: base64.b64encode(value).decode() for key, value in due.items()}
            await self._write(names.SECRET, ISSUED_SECRET, secret, encoded)
            data = due
        if data != self._data or self._identity is None:
            self._identity, self._data = Identity(data, self._name), data
            log.info("Serving TLS with a certificate that is valid until %s.", timestamp(self._identity.expires))
        authorities = {AUTHORITIES_KEY: self._identity.trust.authorities}
        if (published or {}).get("data") != authorities:
            await self._write(names.CONFIG_MAP, AUTHORITIES_MAP, published, authorities)

    async def _write(self, kind: str, name: str, read: Object | None, data: Mapping[str, str]) -> None:
        """Write over the version that was read. One that is missing is not made anew, or Helm could not adopt it."""
        if read is None:
            raise Refused(f'{kind} "{name}" in namespace "{self._namespace}" was deleted.')
        await self._records.replace(read | {"data": data})

    def _choose(self, connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, listening: object) -> int | None:
        """Called at each handshake, also for a client that names no server."""
        if self._identity is None:
            return ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE
        connection.context = self._identity.server
        return None
