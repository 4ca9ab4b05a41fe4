"""Judges a canary by its pods, and by whether it is still the trial that was begun."""

from hone.api.canary import CanaryStatus
from hone.api.errors import BadInput, count
from hone.api.proposal import Sealed
from hone.engine.activation import workloads
from hone.engine.activation.authorization import Refusal
from hone.engine.activation.canary_pods import Copy
from hone.engine.targets.canary_copies import Original
from hone.ports.clock import Clock

_IN_A_LOOP, _OVER_TIME = 3, 8
AGAIN = "To try again, create another Activation."


def check(canary: Copy, control: Copy, original: Original, status: CanaryStatus, sealed: Sealed, clock: Clock) -> None:
    """Raise the Refusal that ends the canary, if there is one."""
    made = canary.as_made(sealed.candidate_digest, status.pods or 0)
    if made is None or made != control.as_made(sealed.base_digest, status.pods or 0):
        raise Refusal("CanaryDisturbed", f'Someone has changed or deleted "{canary.name}" or "{control.name}". {AGAIN}')
    assert canary.deployment is not None
    try:
        original.check_serving(canary.deployment["spec"]["template"]["metadata"]["labels"])
    except BadInput as error:
        raise Refusal("CanaryRefused", error.message) from None
    stuck, control_stuck = (each.stuck(status.started_at or "", clock) for each in (canary, control))
    # A stop is for good, and any pod restarts now and then. So it takes far more than the control's, which must run.
    own_loop = canary.crash_loop
    times = _IN_A_LOOP if own_loop else _OVER_TIME
    if canary.restarts >= times and canary.restarts > times * control.restarts and not control.waiting:
        how = own_loop or f"they have restarted or been evicted {canary.restarts} times"
        raise Refusal("CanaryCrashed", f"The canary's pods crash: {how}.")
    # A pod that cannot be scheduled, or whose image is not there, says nothing of the change.
    running = any(pod["status"].get("phase") == "Running" and not workloads.is_ready(pod) for pod in canary.pods)
    if stuck and running and not control.waiting:
        raise Refusal("CanaryCrashed", "The canary's pods run but do not become ready, and the control's are ready.")
    loop = control.crash_loop
    if stuck or control_stuck or loop:
        why = f"The control's pods crash too: {loop}." if loop else canary.waiting or control.waiting or ""
        raise Refusal("CanaryRefused", f"The copies do not run, and the change may not be the cause. {why} {AGAIN}")


def doubt(canary: Copy, control: Copy) -> str | None:
    """Say why good figures are not enough. A pod's counters lack the requests that it lost by crashing."""
    if canary.restarts > control.restarts:
        often = count(canary.restarts, "time")
        return f"The canary's pods have restarted or been evicted {often}, which is more than the control's."
    return canary.waiting and f"The canary is not ready. {canary.waiting}"
