import pytest

from hone.kube import health
from hone.wire.sandbox import GATEWAY_GONE


def failed_pod(exit_code=None, metadata=None, **status):
    driver = {"name": "driver", "state": {"terminated": {"exitCode": exit_code, "message": "boom"}}}
    statuses = {"containerStatuses": [driver]} if exit_code else {}
    return {"metadata": {"name": "pod"} | (metadata or {}), "status": {"phase": "Failed"} | statuses | status}


def test_two_pods_that_fail_by_themselves_stop_the_lane_with_the_end_of_their_output():
    assert health.report("team", "job", [failed_pod(1)]).problem is None
    assert health.report("team", "job", [failed_pod(1)] * 2).problem.endswith("boom")


def test_a_container_whose_output_could_hold_a_secret_says_why_none_is_kept():
    pod = failed_pod(1) | {"spec": {"containers": [{"name": "driver", "terminationMessagePolicy": "File"}]}}
    del pod["status"]["containerStatuses"][0]["state"]["terminated"]["message"]
    assert health.report("team", "job", [pod] * 2).problem.endswith("since it is given a Secret.")


@pytest.mark.parametrize(
    "pod",
    [
        failed_pod(GATEWAY_GONE),
        failed_pod(reason="OutOfcpu"),
        failed_pod(137, reason="Evicted"),
        failed_pod(143, conditions=[{"type": "DisruptionTarget"}]),
        failed_pod(143, metadata={"deletionTimestamp": "2030-01-01T00:00:00Z"}),
    ],
)
def test_pods_that_are_lost_through_no_fault_of_their_own_do_not(pod):
    report = health.report("team", "job", [pod] * 5)
    assert (report.problem, report.pods) == (None, [])


def starting(reason, phase="Pending"):
    agent = {"name": "agent", "image": "a:1", "restartCount": 0, "state": {"waiting": {"reason": reason}}}
    status = {"phase": phase, "startTime": "2000-01-01T00:00:00Z", "initContainerStatuses": [agent]}
    return {"metadata": {"name": "pod"}, "status": status}


@pytest.mark.parametrize("reason", ["ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError"])
def test_what_the_kubelet_tries_again_is_waited_for_with_its_cause(reason):
    report = health.report("team", "job", [starting(reason)])
    assert (report.problem, report.faulty, f"image a:1 ({reason})" in report.waiting) == (None, True, True)


def test_one_stuck_pod_does_not_hold_up_a_lane_whose_others_work():
    report = health.report("team", "job", [starting("ErrImagePull"), starting(None, "Running")])
    assert (report.problem, report.faulty, report.waiting) == (None, False, None)


def test_an_image_that_can_never_come_stops_the_lane_at_once():
    report = health.report("team", "job", [starting("ErrImageNeverPull")])
    assert ("ErrImageNeverPull" in report.problem, report.mendable) == (True, True)


def test_a_sidecar_that_keeps_crashing_is_final_since_tasks_may_have_scored_zero_for_it():
    pod = starting("CrashLoopBackOff", "Running")
    crashes = {"name": "sidecar-db", "restartCount": 2, "lastState": {"terminated": {"exitCode": 1}}}
    pod["status"]["initContainerStatuses"][0] |= crashes
    report = health.report("team", "job", [pod, starting("ErrImageNeverPull")])
    assert ("sidecar-db" in report.problem, report.mendable) == (True, False)


def test_the_command_that_explains_a_missing_pod_names_the_namespace():
    report = health.report("team", "job", [])
    assert (report.command, report.waiting.endswith(report.command)) == ("kubectl describe job job -n team", True)
