"""A certificate and its key, checked as a client would check them before anything is served with them."""

import contextlib
import ssl
import tempfile
from collections.abc import Mapping

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from hone.wire.tls import Trust

# Every sandbox gets the authorities in one variable, and Linux allows that 128 KiB.
_MOST_AUTHORITY_BYTES = 64 << 10


class Unusable(Exception):
    """What is wrong with a Secret's data. The message holds none of it."""


class Identity:
    def __init__(self, data: Mapping[str, bytes], name: str) -> None:
        """Read a Secret's `tls.crt`, `tls.key` and `ca.crt`. Without the last, the end of the chain is trusted."""
        chain = _certificates(data, "tls.crt")
        authorities = _pem(_certificates(data, "ca.crt") if data.get("ca.crt") else chain[-1:])
        if len(authorities) > _MOST_AUTHORITY_BYTES:
            raise Unusable("its ca.crt is larger than 64 KiB, and needs only the authority that issued tls.crt")
        self.server = _server(_pem(chain), _required(data, "tls.key"))
        self.trust = Trust(authorities.decode(), name)
        self.client = self.trust.context()
        self.expires = chain[0].not_valid_after_utc
        self._verdicts: dict[Trust, bool] = {}
        if refusal := self._refusal(self.trust):
            raise Unusable(f"a client that trusts its ca.crt and asks for {name} refuses its tls.crt ({refusal})")

    def convinces(self, trust: Trust) -> bool:
        """Whether a client with that trust accepts this certificate."""
        if trust not in self._verdicts:
            self._verdicts[trust] = self._refusal(trust) is None
        return self._verdicts[trust]

    def _refusal(self, trust: Trust) -> str | None:
        """Shake hands in memory, and return why the client refused, if it did."""
        to_client, to_server = ssl.MemoryBIO(), ssl.MemoryBIO()
        server = self.server.wrap_bio(to_server, to_client, server_side=True)
        try:
            client = trust.context().wrap_bio(to_client, to_server, server_hostname=trust.name)
            # TLS 1.2 takes two round trips, as does 1.3 when the server asks for another greeting.
            for side in (client, server) * 2:
                with contextlib.suppress(ssl.SSLWantReadError):
                    side.do_handshake()
            client.do_handshake()
        except ssl.SSLCertVerificationError as error:
            return error.verify_message.rstrip(".")
        except (ssl.SSLError, ValueError) as error:
            return str(getattr(error, "reason", None) or error)
        return None


def _required(data: Mapping[str, bytes], key: str) -> bytes:
    if not data.get(key):
        raise Unusable(f"it has no {key}")
    return data[key]


def _certificates(data: Mapping[str, bytes], key: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(_required(data, key))
    except (ValueError, x509.InvalidVersion):
        raise Unusable(f"its {key} is not a certificate in PEM") from None


def _pem(certificates: list[x509.Certificate]) -> bytes:
    """Write certificates anew, so that nothing that stood beside them, such as a key, is passed on."""
    return b"".join(each.public_bytes(Encoding.PEM) for each in certificates)


def _server(chain: bytes, key: bytes) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # The ssl module reads a key only from a file.
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(chain + key)
        try:
            # With no password, OpenSSL would ask a terminal for that of an encrypted key.
            context.load_cert_chain(file.name, password="")
        except ssl.SSLError as error:
            if error.reason in ("EE_KEY_TOO_SMALL", "CA_KEY_TOO_SMALL", "CA_MD_TOO_WEAK"):
                raise Unusable(f"its tls.crt is too weak ({error.reason})") from None
            raise Unusable("its tls.key is not the key of its tls.crt, in PEM and with no password") from None
    return context
