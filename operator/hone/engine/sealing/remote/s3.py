"""Signs requests to an S3-compatible store, and reads its listings and errors."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

from yarl import URL

from hone.engine.sealing.remote.address import KEY_ID, REGION, SECRET_KEY, SESSION, Bucket

_KEY_CHARACTERS = 1024
_WAYS_OUT = {
    "AccessDenied": "Give it a key that is allowed s3:GetObject, and s3:ListBucket for a prefix.",
    "AuthorizationHeaderMalformed": f"Check its {REGION}.",
    "ExpiredToken": f"Renew its {SESSION}.",
    "InvalidAccessKeyId": f"Check its {KEY_ID}.",
    "InvalidToken": f"Check its {SESSION}.",
    "NoSuchBucket": "Check the name of its bucket.",
    "PermanentRedirect": f"Set its {REGION} to the bucket's.",
    "RequestTimeTooSkewed": "Set the clock of the machine that Hone runs on.",
    "SignatureDoesNotMatch": f"Check its {SECRET_KEY}.",
}


class Page(NamedTuple):
    sizes: dict[str, int]
    """The size of each object, by its key."""
    next: str | None


def signed(bucket: Bucket, url: URL) -> dict[str, str]:
    """Return the headers for a GET. Only botocore's signer is used, which looks for no credentials of its own."""
    if not bucket.key_id:
        return {}
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    request = AWSRequest("GET", str(url))
    credentials = Credentials(bucket.key_id, bucket.secret_key, bucket.session or None)
    S3SigV4Auth(credentials, "s3", bucket.region).add_auth(request)
    return dict(request.headers.items())


def listing_url(bucket: Bucket, prefix: str, after: str | None) -> URL:
    query = {"list-type": "2", "encoding-type": "url", "prefix": bucket.folder + prefix}
    query |= {"continuation-token": after} if after else {}
    return URL(f"{bucket.url}/?{urlencode(query, quote_via=quote)}", encoded=True)


def page(body: bytes) -> Page:
    """Read one page of a listing. Raises ValueError if it is none, or is cut short with no way to go on."""
    # No store declares entities, and those could expand to far more than the page's size.
    if "<!DOCTYPE" in (text := body.decode()):
        raise ValueError
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError:
        raise ValueError from None
    more, token = root.findtext("{*}IsTruncated") == "true", root.findtext("{*}NextContinuationToken")
    if root.tag.rpartition("}")[2] != "ListBucketResult" or (more and not token):
        raise ValueError
    # Not every store encodes keys when it is asked to.
    decoded = unquote_plus if root.findtext("{*}EncodingType") == "url" else str
    sizes = {
        decoded(each.findtext("{*}Key", "")): int(each.findtext("{*}Size", "")) for each in root.iterfind("{*}Contents")
    }
    if any(len(key) > _KEY_CHARACTERS for key in sizes):
        raise ValueError
    return Page(sizes, token if more else None)


def way_out(body: bytes) -> str | None:
    """Explain an error by its code. Nothing else of it is used, since it repeats the request's credentials."""
    code = match[1].decode() if (match := re.search(rb"<Code>(\w+)</Code>", body)) else ""
    return f"The store says {code}. {_WAYS_OUT[code]}" if code in _WAYS_OUT else None
