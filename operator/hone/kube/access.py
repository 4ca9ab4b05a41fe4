"""Asks the API server who a caller is, and what they may do."""

from hone.api import names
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
    spec = {
        "user": user["username"],
        **{name: user[name] for name in ("uid", "groups", "extra") if name in user},
        "resourceAttributes": {
            "namespace": namespace,
            "group": names.GROUP,
            "resource": permission.resource,
            "verb": permission.verb,
        },
    }
    answer = await client.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    return bool(answer["status"].get("allowed"))


async def whoami(client: Client) -> str:
    review = await client.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return str(review["status"]["userInfo"]["username"])


async def can_i(client: Client, namespace: str, verb: str, resource: str) -> bool:
    spec = {"resourceAttributes": {"namespace": namespace, "group": names.GROUP, "resource": resource, "verb": verb}}
    answer = await client.call("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", {"spec": spec})
    return bool(answer["status"].get("allowed"))
