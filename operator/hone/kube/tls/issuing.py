"""Hone's own certificate authority: what its Secret should hold at a given time.

An authority is replaced in three steps, so that no client meets a certificate that it cannot verify. Two years before
it expires, its successor is added to `ca.crt`. A year later the successor begins to sign. At its expiry it is dropped.
"""

import ipaddress
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_YEAR = timedelta(days=365)
_AUTHORITY_LIFE, _SUCCESSOR_AHEAD, _NOTICE = 10 * _YEAR, 2 * _YEAR, _YEAR
_LIFE, _RENEWED_AHEAD = timedelta(days=90), timedelta(days=30)
# A node's clock may be behind the operator's.
_BACKDATED = timedelta(hours=1)
_PEM_BLOCK = re.compile(rb"-----BEGIN .+?-----END [A-Z ]+-----", re.DOTALL)


class _Pair(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def lasts(self, until: datetime) -> bool:
        return self.certificate.not_valid_after_utc > until


def renewed(data: Mapping[str, bytes], hosts: Sequence[str], now: datetime) -> dict[str, bytes]:
    """Return the Secret's data with whatever is missing, damaged or due made anew. If nothing is, it is unchanged."""
    authorities = [each for each in _read(data, "ca") if each.lasts(now)]
    if not any(each.lasts(now + _SUCCESSOR_AHEAD) for each in authorities):
        authorities.append(_authority(now))
    names = x509.SubjectAlternativeName([_general_name(host) for host in hosts])
    serving = _read(data, "tls")[:1]
    if not (serving and serving[0].lasts(now + _RENEWED_AHEAD) and _fits(serving[0].certificate, names, authorities)):
        serving = [_serving(_signer(authorities, now), names, now)]
    return _written(authorities, "ca") | _written(serving, "tls")


def _signer(authorities: Sequence[_Pair], now: datetime) -> _Pair:
    """The newest authority that clients have had time to learn of, or else the oldest that outlasts a certificate."""
    lasting = [each for each in authorities if each.lasts(now + _LIFE)]
    known = [each for each in lasting if each.certificate.not_valid_before_utc + _NOTICE <= now]
    return known[-1] if known else lasting[0]


def _fits(certificate: x509.Certificate, names: x509.SubjectAlternativeName, authorities: Sequence[_Pair]) -> bool:
    named = any(each.value == names for each in certificate.extensions)
    return named and any(_issued(certificate, by=each.certificate) for each in authorities)


def _issued(certificate: x509.Certificate, by: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(by)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _authority(now: datetime) -> _Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    # Some clients find an issuer by its name alone, so no two have the same.
    name = _name(f"Hone CA {x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest.hex()[:12]}")
    builder = _builder(name, key, now, _AUTHORITY_LIFE, is_authority=True).issuer_name(name)
    return _Pair(builder.sign(key, hashes.SHA256()), key)


def _serving(signer: _Pair, names: x509.SubjectAlternativeName, now: datetime) -> _Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    builder = (
        _builder(_name("Hone"), key, now, _LIFE, is_authority=False)
        .issuer_name(signer.certificate.subject)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.key.public_key()), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(names, critical=False)
    )
    return _Pair(builder.sign(signer.key, hashes.SHA256()), key)


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common)])


def _builder(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, now: datetime, life: timedelta, *, is_authority: bool
) -> x509.CertificateBuilder:
    """Begin a certificate with the extensions that strict clients, such as Python 3.13, insist on."""
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _BACKDATED)
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _read(data: Mapping[str, bytes], stem: str) -> list[_Pair]:
    """Return the certificates in STEM.crt whose keys are in STEM.key, or none if either cannot be read."""
    try:
        certificates = x509.load_pem_x509_certificates(data[f"{stem}.crt"])
        keys = [serialization.load_pem_private_key(block, None) for block in _PEM_BLOCK.findall(data[f"{stem}.key"])]
        return [
            _Pair(certificate, key)
            for certificate in certificates
            for key in keys
            if isinstance(key, ec.EllipticCurvePrivateKey) and key.public_key() == certificate.public_key()
        ]
    except (KeyError, ValueError, TypeError, UnsupportedAlgorithm):
        return []


def _written(pairs: Sequence[_Pair], stem: str) -> dict[str, bytes]:
    pem, form, plain = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return {
        f"{stem}.crt": b"".join(each.certificate.public_bytes(pem) for each in pairs),
        f"{stem}.key": b"".join(each.key.private_bytes(pem, form, plain) for each in pairs),
    }
