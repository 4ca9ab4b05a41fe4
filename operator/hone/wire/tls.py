"""How a client verifies the operator, which it calls by an address that its certificate need not name."""

import ssl
from collections.abc import Mapping
from typing import NamedTuple, Self

AUTHORITIES_MAP, AUTHORITIES_KEY = "hone-ca", "ca.crt"
"""The ConfigMap in the operator's namespace that holds what clients should trust, and its key."""

_AUTHORITIES, _NAME = "HONE_GATEWAY_CA", "HONE_GATEWAY_NAME"


def server_name(service: str, namespace: str) -> str:
    """The name for which the operator's certificate must be valid. Nothing looks it up."""
    return f"{service}.{namespace}.svc"


class Trust(NamedTuple):
    authorities: str
    """Certificates as PEM. The operator's must be one of them, or be issued under one."""
    name: str

    def context(self) -> ssl.SSLContext:
        """A client's context that trusts nothing else. Connect with `name` as the server's host name."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self.authorities)
        # A user's Secret may hold no root, but only an intermediate or the certificate itself.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    def environment(self) -> dict[str, str]:
        return {_AUTHORITIES: self.authorities, _NAME: self.name}

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self | None:
        """Read what `environment()` wrote. None means that the gateway speaks plain HTTP."""
        return cls(environment[_AUTHORITIES], environment[_NAME]) if _AUTHORITIES in environment else None
