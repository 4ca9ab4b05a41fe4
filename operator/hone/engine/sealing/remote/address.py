"""Where a remote source is. Its Secret has a key of its own, so that no other endpoint can be read as a source."""

import re
import ssl
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote as percent_encoded
from urllib.parse import unquote, urlsplit

from yarl import URL

from hone.api import names
from hone.api.errors import NotAvailable, Unsafe, found, quote
from hone.api.names import Object
from hone.api.tasks import SOURCE_URL
from hone.engine.runtime.endpoint_secrets import Address, is_plain_address

TOKEN, AUTHORITY = "token", "ca.crt"
KEY_ID, SECRET_KEY, SESSION = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"
ENDPOINT, REGION = "AWS_ENDPOINT_URL", "AWS_REGION"
_OF_S3 = (KEY_ID, SECRET_KEY, SESSION, ENDPOINT, REGION)
_CREDENTIAL_OR_HOST = re.compile("key|token|secret|password|endpoint", re.IGNORECASE)
_BUCKET = re.compile(r"s3://([a-zA-Z0-9][-\w.]{1,253}[a-zA-Z0-9])(?:/(.*))?", re.ASCII)
# Some servers ignore spaces around a segment, or what follows a semicolon in it.
_DOTS = re.compile(r"(?:\A|[/\\])\s*\.[.\s]*(?:[/\\;?#]|\Z)")
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Bucket:
    url: str = field(repr=False)
    folder: str = field(repr=False)
    """What every key that may be read starts with. Unless it is empty, it ends with a slash."""
    region: str
    key_id: str = field(repr=False)
    secret_key: str = field(repr=False)
    session: str = field(repr=False)


@dataclass(frozen=True)
class Folder(Address):
    """What a Secret's owner has opened. `base_url` ends with a slash, so that team/ does not open team-two/."""

    secret: str
    token: str = field(repr=False)
    authority: str = field(repr=False)
    bucket: Bucket | None

    @property
    def credentials(self) -> list[str]:
        return list(filter(None, (self.bucket.secret_key, self.bucket.session) if self.bucket else (self.token,)))

    def url_of(self, path: str) -> URL:
        self.check(path)
        # Marked as encoded, so that it is sent exactly as it is signed.
        return URL(self.base_url + percent_encoded(path), encoded=True)

    def check(self, path: str) -> None:
        if _may_leave(path):
            raise Unsafe(
                f'The path {quote(path)} could lead out of the address in Secret "{self.secret}". Use one with no '
                'leading slash, no "." or ".." and no control character, whether plain or encoded.'
            )

    def bucket_to_list(self, prefix: str) -> Bucket:
        self.check(prefix)
        if not self.bucket:
            raise NotAvailable(
                f"a prefix needs a listing, which HTTPS does not have. Name a file in path, such as a tar archive of "
                f'traces, or give Secret "{self.secret}" an s3:// address.'
            )
        return self.bucket

    def tls(self) -> ssl.SSLContext | None:
        """Return a context that trusts the Secret's authority alone, if it has one."""
        # Bundles name their authorities in comments, and the reader takes only ASCII.
        pem = self.authority.encode("ascii", "replace").decode()
        try:
            return ssl.create_default_context(cadata=pem) if pem else None
        except (ssl.SSLError, ValueError):
            raise NotAvailable(f'Secret "{self.secret}": {AUTHORITY} must be certificates in PEM form.') from None


def _may_leave(path: str) -> bool:
    """Whether a server could take the path for one outside its folder, however often it or a proxy decodes it."""
    if _CONTROL.search(path):
        return True
    while (decoded := unicodedata.normalize("NFKC", unquote(path))) != path:
        path = decoded
    return bool(path.startswith(("/", "\\")) or _DOTS.search(path) or _CONTROL.search(path))


def in_secret(secret: Object) -> Folder:
    name = secret["metadata"]["name"]
    text = {key: names.secret_text(secret, key).strip() for key in secret.get("data") or {}}
    if not (url := text.get(SOURCE_URL)):
        raise NotAvailable(
            f'Secret "{name}" has no key "{SOURCE_URL}", with the address of its files. {found(SOURCE_URL, text)}'
        )
    in_s3 = _BUCKET.fullmatch(url)
    if not (in_s3 or _is_origin_and_path(url)):
        raise NotAvailable(
            f'Secret "{name}": {SOURCE_URL} must look like https://example.com/tasks/ or s3://bucket/tasks/, with no '
            "password and no query."
        )
    _check_keys(name, text, _OF_S3 if in_s3 else (TOKEN,))
    bucket = _bucket(name, in_s3[1], in_s3[2] or "", text) if in_s3 else None
    base = f"{bucket.url}/{percent_encoded(bucket.folder)}" if bucket else _normal(url) + "/"
    return Folder(base, name, text.get(TOKEN, ""), text.get(AUTHORITY, ""), bucket)


def _is_origin_and_path(url: str) -> bool:
    try:
        return is_plain_address(url) and "?" not in url and urlsplit(url).password is None and bool(URL(url).host)
    except ValueError:
        return False


def _normal(url: str) -> str:
    return str(URL(url)).rstrip("/")


def _check_keys(name: str, text: Mapping[str, str], used: tuple[str, ...]) -> None:
    for key, value in text.items():
        # Left unread, a misnamed credential would make requests anonymous, and a misnamed endpoint send them to AWS.
        if key not in used and _CREDENTIAL_OR_HOST.search(key):
            raise NotAvailable(
                f'Secret "{name}" has the key {quote(key)}, which its kind of {SOURCE_URL} does not use. '
                f"With https:// use {TOKEN}, and with s3:// use {', '.join(_OF_S3)}."
            )
        if key in used and not all(" " <= character <= "~" for character in value):
            raise NotAvailable(f'Secret "{name}": {key} must be one line of ASCII. Paste it again.')


def _bucket(name: str, bucket: str, folder: str, text: Mapping[str, str]) -> Bucket:
    region = text.get(REGION) or text.get("AWS_DEFAULT_REGION") or "us-east-1"
    key_id, secret_key, session, endpoint = (text.get(key, "") for key in (KEY_ID, SECRET_KEY, SESSION, ENDPOINT))
    if not re.fullmatch(r"[-a-zA-Z0-9_]{1,63}", region):
        raise NotAvailable(f'Secret "{name}": {REGION} must look like eu-west-1.')
    if (key_id or secret_key or session) and not (key_id and secret_key):
        raise NotAvailable(f'Secret "{name}" needs both {KEY_ID} and {SECRET_KEY}, or neither for a public bucket.')
    if endpoint and not _is_origin_and_path(endpoint):
        raise NotAvailable(f'Secret "{name}": {ENDPOINT} must look like https://s3.example.com, without the bucket.')
    if _may_leave(folder):
        raise NotAvailable(f'Secret "{name}": the folder in {SOURCE_URL} cannot have "." or "..", or start with "/".')
    host = f"s3.{region}.amazonaws.com" + ".cn" * region.startswith("cn-")
    if endpoint:
        url = f"{_normal(endpoint)}/{bucket}"
    elif re.fullmatch(r"[-a-z0-9]+", bucket):
        url = f"https://{bucket}.{host}"
    else:
        # AWS's certificate does not cover a bucket with dots in its name.
        url = f"https://{host}/{bucket}"
    return Bucket(url, folder and folder.removesuffix("/") + "/", region, key_id, secret_key, session)
