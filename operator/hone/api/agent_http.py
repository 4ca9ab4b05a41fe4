"""How Hone calls an agent that is a server."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from hone.api.base import KeyRef, Line, Model, NameRef, Rule, Ruled, Word, exactly_one
from hone.wire import placeholders
from hone.wire.sandbox import HttpPlan, StreamPlan

Port = Annotated[int, Field(ge=1, le=65535)]
UrlPath = Annotated[str, Field(max_length=1024, pattern=r"^/[!-~]*$")]
Pointer = Annotated[str, Field(max_length=1024, pattern=r"^(/([^~]|~[01])*)?$")]
NO_URL = Rule(
    "!has(self.url)",
    "url works only with --local. On a cluster, put it in the key agentUrl of a Secret labelled hone.dev/endpoint, "
    "and name that in secretRef",
)
URL_FORM = "must look like https://router.example.com/v1/route, with no user or password"


# With Host, a run could send a service's token to another site behind the same proxy.
_OWN_HEADERS = (
    "host", "content-length", "transfer-encoding", "content-encoding", "connection", "upgrade", "expect",
    "hone-task-id", "hone-seed", "traceparent",
)  # fmt: skip
_OPENAI_PATH = "/v1/chat/completions"


def is_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        return False
    return bool(usable) and url.isprintable() and " " not in url


class HeaderSource(Model):
    secret_key_ref: KeyRef
    """A key of a Secret labelled hone.dev/sandbox, or of a running service's own Secret."""
    prefix: Annotated[str, Field(max_length=64, pattern=r"^[ -~]*$")] = ""
    """Text to put before the value, such as "Bearer "."""


class Header(Ruled):
    name: Annotated[str, Field(max_length=128, pattern=r"^[-A-Za-z0-9_.]+$")]
    """The header's name."""
    value: Annotated[str, Field(max_length=4096, pattern=r"^[ -~]*$")] | None = None
    """Its value, which may have placeholders. It is stored with the run, so put a key in valueFrom."""
    value_from: HeaderSource | None = None
    """Where to read its value."""

    rules = (exactly_one("value", "valueFrom"),)

    @field_validator("name")
    @classmethod
    def _is_not_hones(cls, name: str) -> str:
        if name.lower() in _OWN_HEADERS:
            raise ValueError(f"Hone alone sets the header {name}. Leave it out")
        return name


class Stream(Model):
    event: Word | None = None
    """The name, or the `type`, of the events that hold the answer. Unless given, those that have no name."""
    keep: Literal["all", "last"] = "all"
    """Whether the answer is all of those events joined, or the last one."""
    end: Word | None = None
    """The name, the `type` or the data of the event that ends the stream. A stream without it counts as cut off."""


class Http(Ruled):
    url: Line | None = None
    """With --local: the address of a service that is already running, which is called in place of any command."""
    secret_ref: NameRef | None = None
    """In place of `url`: a Secret labelled hone.dev/endpoint, with that whole address in agentUrl and, if the service
    needs one, a bearer token in token."""
    port: Port = 8080
    """The server's port, also in $PORT. With --local a free port is used instead."""
    protocol: Literal["openai", "a2a"] | None = None
    """The protocol that the server speaks: OpenAI's Chat Completions, or A2A over JSON-RPC. It gives the request and
    finds the answer."""
    path: UrlPath | None = None
    """Where each task is posted, unless a running service's address has a path of its own. It may have placeholders.
    Unless given: /, or /v1/chat/completions with the protocol openai."""
    headers: Annotated[list[Header], Field(max_length=32)] = Field([], exclude_if=lambda headers: not headers)
    """Further headers for each task's request."""
    body: JsonValue = None
    """The request, as JSON, whose strings may have the placeholders $input, $input.FIELD, $messages, $taskId and
    $session. With a protocol, it is merged into that protocol's request. Unless given: {"input": "$input"}."""
    answer: Pointer | None = None
    """A JSON Pointer to the answer in the response or in each of its events, or "" for all of it.
    Unless given: /output, or all of a response that is plain text."""
    stream: Stream | None = None
    """How to read a response that is a stream of server-sent events."""
    ready_path: UrlPath | None = None
    """A path to poll until it answers 2xx. Unless given, the server is ready when it accepts connections."""

    rules = (
        NO_URL,
        Rule(
            "!has(self.url) || !has(self.secretRef)",
            "set url or secretRef, not both",
            lambda http: not (http.url and http.secret_ref),
        ),
        Rule(
            "!has(self.protocol) || (!has(self.answer) && !has(self.stream))",
            "a protocol says where the answer is. Leave answer and stream out",
            lambda http: not http.protocol or (http.answer is None and http.stream is None),
        ),
    )

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if url is not None and not is_url(url):
            raise ValueError(f"{URL_FORM}. A token goes in a Secret, named in secretRef")
        return url

    @field_validator("headers", mode="before")
    @classmethod
    def _is_a_list(cls, headers: object) -> object:
        if isinstance(headers, dict):
            raise ValueError("must be a list, as env is: [{name: X-Session, value: $session}]")
        return headers

    @field_validator("headers")
    @classmethod
    def _names_each_once(cls, headers: list[Header]) -> list[Header]:
        given = [header.name.lower() for header in headers]
        if twice := [header.name for header in headers if given.count(header.name.lower()) > 1]:
            raise ValueError(f"{twice[0]} is given twice. Join its values with a comma")
        return headers

    @model_validator(mode="after")
    def _carries_the_input(self) -> Self:
        plan = self.plan
        if self.protocol and not isinstance(plan["body"], dict):
            raise ValueError("with a protocol, body must be a mapping of the fields to add to its request")
        if not (self.protocol or placeholders.MESSAGES in self._used or any(map(placeholders.is_input, self._used))):
            raise ValueError("body has no $input, $input.FIELD or $messages, so the agent would never get the task")
        return self

    @property
    def _used(self) -> set[str]:
        plan = self.plan
        return set(placeholders.names_in([self.url, plan["path"], plan["headers"], plan["body"]]))

    @property
    def converses(self) -> bool:
        """Whether a request lets the server know the turns that came before it."""
        replaced = self.protocol == "openai" and isinstance(self.body, dict) and "messages" in self.body
        return bool((self.protocol and not replaced) or self._used & {placeholders.SESSION, placeholders.MESSAGES})

    @property
    def plan(self) -> HttpPlan:
        """How to call it, with the defaults filled in. A header from a Secret has only its prefix here."""
        stream = self.stream or Stream()
        usual_body = {} if self.protocol else {"input": "$input"}
        return HttpPlan(
            port=self.port,
            protocol=self.protocol,
            path=self.path or (_OPENAI_PATH if self.protocol == "openai" else "/"),
            headers={
                each.name: placeholders.literal(each.value_from.prefix) if each.value_from else each.value or ""
                for each in self.headers
            },
            body=usual_body if self.body is None else self.body,
            answer=self.answer,
            stream=StreamPlan(event=stream.event, keep=stream.keep, end=stream.end),
            readyPath=self.ready_path,
        )

    @property
    def secret_headers(self) -> dict[str, KeyRef]:
        """Where each header that comes from a Secret is read, by its name."""
        return {each.name: each.value_from.secret_key_ref for each in self.headers if each.value_from}

    def secrets(self) -> list[KeyRef]:
        """Return the headers' keys that need the consent of a sandbox's Secret: all but a running service's own."""
        own = self.secret_ref and self.secret_ref.name
        return [ref for ref in self.secret_headers.values() if ref.name != own]
