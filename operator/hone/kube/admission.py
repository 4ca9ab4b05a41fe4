"""Reads from the API server since when the chart's admission policies have been in force."""

from datetime import datetime, timedelta

from hone.kube.client import Absent, Client
from hone.ports.admission import Admission
from hone.ports.clock import Clock

_API = "/apis/admissionregistration.k8s.io/v1"
# Each API server compiles a new policy within about a second, and timestamps are whole seconds.
_TAKING_EFFECT = timedelta(seconds=3)
_KEPT_SECONDS = 10


class KubeAdmission(Admission):
    """Tells when policies took effect by their creation times, which the API server sets and no client can choose."""

    def __init__(self, client: Client, clock: Clock) -> None:
        self._client, self._clock = client, clock
        self._read: dict[tuple[str, ...], tuple[float, datetime | None]] = {}

    async def since(self, policies: tuple[str, ...], *, fresh: bool = True) -> datetime | None:
        now = self._clock.monotonic()
        if fresh or policies not in self._read or now - self._read[policies][0] > _KEPT_SECONDS:
            self._read[policies] = now, await self._since(policies)
        return self._read[policies][1]

    async def _since(self, policies: tuple[str, ...]) -> datetime | None:
        created = []
        for name in policies:
            try:
                policy = await self._client.call("GET", f"{_API}/validatingadmissionpolicies/{name}")
                binding = await self._client.call("GET", f"{_API}/validatingadmissionpolicybindings/{name}")
            except Absent:
                return None
            if "Deny" not in binding["spec"]["validationActions"]:
                return None
            created += [datetime.fromisoformat(each["metadata"]["creationTimestamp"]) for each in (policy, binding)]
        return max(created) + _TAKING_EFFECT
