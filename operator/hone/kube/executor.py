"""Runs each sandbox as a Job."""

import contextlib
from collections.abc import Collection
from dataclasses import replace

from hone.api import names
from hone.api.agent import Agent, Program
from hone.api.errors import BadInput
from hone.api.names import Object
from hone.api.tasks import ScorerProgram
from hone.engine.runtime import given
from hone.kube import health, pods
from hone.kube.records import JOB, NETWORK_POLICY, POD, KubeRecords
from hone.kube.tls.keeper import Keeper
from hone.ports.executor import NotStarted, Report, Sandbox
from hone.ports.records import Conflict, Key, Refused, Unreachable


class JobExecutor:
    def __init__(self, records: KubeRecords, operator: pods.Operator, tls: Keeper | None = None) -> None:
        self._records, self._operator, self._tls = records, operator, tls

    def refusal(self, program: Program) -> str | None:
        if not program.image:
            return "image is required on a cluster. Set it."
        if isinstance(program, Agent | ScorerProgram) and not program.command:
            return "command is required, since Hone starts it anew for each task or profile. Set it."
        return None

    async def ensure(self, sandbox: Sandbox) -> Report:
        name = pods.job_name(sandbox)
        job = await self._records.get(JOB, sandbox.namespace, name)
        if job is None:
            return await self._start(sandbox)
        if not pods.calls_gateway(job, sandbox.gateway, self._tls):
            await self._delete(job)
            return health.report(sandbox.namespace, name, [])
        if job["spec"].get("suspend"):
            return health.suspended(job)
        own = await self._records.find(
            POD, sandbox.namespace, {"batch.kubernetes.io/controller-uid": job["metadata"]["uid"]}
        )
        status, report = job.get("status", {}), health.report(sandbox.namespace, name, own)
        if status.get("succeeded") and sandbox.role == "generator":
            return Report(succeeded=True)
        # One that spent the time waiting for a lane that had no quota is started again instead.
        if sandbox.role == "generator" and health.outlived_deadline(own) and sandbox.elapsed >= sandbox.deadline:
            return Report(problem=f"It was still running after {sandbox.deadline // 3600} hours.")
        # A Job that has had a success starts no more pods, and one that has lost its pods waits longer each time.
        # A pod succeeds when its sidecars are used up, and the Job's other pods then finish their own parts.
        spent = not report.pods and (status.get("succeeded") or (status.get("failed") and not health.own_failures(own)))
        # A kill in the middle of `_delete` leaves a Job without its credential, and no new pod of it can start.
        half_deleted = report.faulty and not await self._records.get(names.SECRET, sandbox.namespace, name)
        if spent or half_deleted or any(each["type"] == "Failed" for each in status.get("conditions", [])):
            await self._delete(job)
        elif not (report.pods or report.problem) and (events := await self._records.events(job, "FailedCreate")):
            return health.refused(name, events)
        return report

    async def retain(self, namespace: str, run_uid: str, lanes: Collection[str]) -> None:
        for job in await self._records.find(JOB, namespace, {names.RUN_UID: run_uid}):
            if names.label(job, names.LANE) not in lanes:
                await self._delete(job)

    async def image_id(self, sandbox: Sandbox, pod: str) -> str | None:
        try:
            found = await self._records.get(POD, sandbox.namespace, pod)
        except Refused:
            # The driver asks again, whereas a refusal would end its pod.
            raise NotStarted from None
        theirs = [
            c for c in health.containers(found or {}) if c["name"] == pods.AGENT or c["name"].startswith("sidecar-")
        ]
        # A pod that holds an API token gets no task, and its lane's Report ends the run.
        if not theirs or not all(each.get("imageID") for each in theirs) or health.api_token(found or {}):
            raise NotStarted
        return ", ".join(each["imageID"] for each in sorted(theirs, key=lambda each: each["name"]))

    async def _start(self, sandbox: Sandbox) -> Report:
        if self._tls and (problem := self._tls.problem):
            return Report(waiting=problem, faulty=True)
        name = pods.job_name(sandbox)
        try:
            await self._create(sandbox)
        except Unreachable as error:
            # The Job may exist after all, so its credential stays.
            return Report(waiting=f'Job "{name}" cannot be created yet. {error}', faulty=True)
        except (BadInput, ValueError) as error:
            # Without a Job, `retain` would not find them.
            await self._delete_beside(sandbox.namespace, name, sandbox.run_uid)
            if isinstance(error, Refused) and not health.is_invalid(str(error)):
                waiting = f'Job "{name}" cannot be created yet: {error}'
                return health.over_quota(name, str(error)) or Report(waiting=waiting, faulty=True, refused=True)
            command = error.command if isinstance(error, BadInput) else None
            return Report(problem=f"Its Job cannot be created: {error}", mendable=True, command=command)
        return health.report(sandbox.namespace, name, [])

    async def _create(self, sandbox: Sandbox) -> None:
        provided = await given.Given.read(sandbox, self._records)
        operator = await self._operator_in(sandbox.namespace)
        job = pods.job(provided, operator)
        await self._require_consent(sandbox, operator)
        policy = pods.closed_network(sandbox.namespace, self._operator)
        existing = await self._records.get(*Key.of(policy))
        if existing and existing["spec"] != policy["spec"]:
            await self._records.replace(existing | {"spec": policy["spec"]})
        reaches_out = sandbox.role == "agent" and sandbox.agent.egress
        egress = [pods.agent_egress(sandbox, self._operator)] if reaches_out else []
        for obj in (*([] if existing else [policy]), *egress, pods.credential(provided), job):
            with contextlib.suppress(Conflict):
                await self._records.create(obj)

    async def _operator_in(self, namespace: str) -> pods.Operator:
        """Fit the operator's settings to a namespace, which may have only some of the chart's pull Secrets."""
        held = [name for name in self._operator.pull_secrets if await self._records.get(names.SECRET, namespace, name)]
        operator = replace(self._operator, pull_secrets=held, trust=self._tls.trust if self._tls else None)
        return operator.within(await self._records.namespace(namespace))

    async def _require_consent(self, sandbox: Sandbox, operator: pods.Operator) -> None:
        """Refuse pull secrets and a ServiceAccount that do not have their owner's label now."""
        pulls = (*(ref.name for ref in sandbox.agent.image_pull_secrets), *operator.pull_secrets)
        used = [(names.SECRET, name) for name in pulls]
        if sandbox.role == "agent" and sandbox.agent.service_account_name:
            used.append((names.SERVICE_ACCOUNT, sandbox.agent.service_account_name))
        for kind, name in used:
            await given.current(kind, name, None, sandbox.namespace, self._records)

    async def _delete_beside(self, namespace: str, job: str, run_uid: str) -> None:
        for kind in (names.SECRET, NETWORK_POLICY):
            beside = await self._records.get(kind, namespace, job)
            if beside and names.label(beside, names.RUN_UID) == run_uid:
                await self._records.delete(beside)

    async def _delete(self, job: Object) -> None:
        # Whatever its version: the Job controller writes its status all the time.
        meta = {name: value for name, value in job["metadata"].items() if name != "resourceVersion"}
        # The Job goes last, since nothing else leads to what is beside it.
        await self._delete_beside(meta["namespace"], meta["name"], meta["labels"][names.RUN_UID])
        await self._records.delete(job | {"metadata": meta})
