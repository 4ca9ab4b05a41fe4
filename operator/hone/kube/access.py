"""Asks the API server who a caller is, and what they may do."""

from hone.api import names
from hone.api.names import Object
from hone.kube.client import Client
from hone.wire.client import AUDIENCE, Permission


async def allows(client: Client, token: str, namespace: str, permission: Permission) -> bool | None:
    """Whether the token's user has the permission; None if the token is not for Hone, such as the API server's own."""
    review = await client.call(
        "POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token, "audiences": [AUDIENCE]}}
    )
    status = review["status"]
    if not status.get("authenticated") or AUDIENCE not in status.get("audiences", []):
        return None
    user = status["user"]
    subject = {"user": user["username"], **{name: user[name] for name in ("uid", "groups", "extra") if name in user}}
    return await _allowed(client, "subjectaccessreviews", subject, namespace, permission.verb, permission.resource)


async def whoami(client: Client) -> str:
    review = await client.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return str(review["status"]["userInfo"]["username"])


async def can_i(client: Client, namespace: str, verb: str, resource: str) -> bool:
    return await _allowed(client, "selfsubjectaccessreviews", {}, namespace, verb, resource)


async def _allowed(client: Client, reviews: str, subject: Object, namespace: str, verb: str, resource: str) -> bool:
    asked = {"resourceAttributes": {"namespace": namespace, "group": names.GROUP, "resource": resource, "verb": verb}}
    answer = await client.call("POST", f"/apis/authorization.k8s.io/v1/{reviews}", {"spec": subject | asked})
    return bool(answer["status"].get("allowed"))
