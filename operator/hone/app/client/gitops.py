"""Whether Argo CD or Flux would undo a write to a target, and the setting that stops it."""

from typing import NamedTuple

from hone.api import names
from hone.api.errors import quote
from hone.api.names import Object

_KUSTOMIZE, _HELM = "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io"


class Ownership(NamedTuple):
    owner: str
    advice: str
    leaves_it_alone: bool = False
    """Whether the ConfigMap itself shows that the owner will not undo a write. Argo CD's setting is elsewhere."""


def ownerships(target: Object) -> list[Ownership]:
    return [found for sees in (_argo, _kustomization, _helm_release) if (found := sees(target))]


def _managed_by(target: Object, *managers: str) -> bool:
    return any(each.get("manager") in managers for each in target["metadata"].get("managedFields") or [])


def _setting(target: Object, name: str) -> str:
    return (names.annotation(target, name) or names.label(target, name) or "").lower()


def _named(kind: str, name: str | None) -> str:
    return f"{kind} {quote(name, 253)}" if name else kind


def _argo(target: Object) -> Ownership | None:
    meta = target["metadata"]
    tracked, _, what = (names.annotation(target, "argocd.argoproj.io/tracking-id") or "").partition(":")
    # Argo CD disowns a copy, whose annotation names another object.
    own = what == f"/ConfigMap:{meta['namespace']}/{meta['name']}"
    application = tracked if own else names.label(target, "argocd.argoproj.io/instance")
    if not application and not _managed_by(target, "argocd-controller", "argocd-application-controller"):
        return None
    # Helm charts set this label too, so alone it proves nothing.
    application = application or names.label(target, "app.kubernetes.io/instance")
    return Ownership(
        _named("Argo CD's Application", application),
        "A sync undoes Hone's writes unless the Application has both of these:\n"
        "  spec:\n"
        "    ignoreDifferences:\n"
        "      - kind: ConfigMap\n"
        f'        name: "{meta["name"]}"\n'
        f'        namespace: "{meta["namespace"]}"\n'
        "        jsonPointers: [/data, /binaryData]\n"
        "    syncPolicy:\n"
        "      syncOptions: [RespectIgnoreDifferences=true]",
    )


def _kustomization(target: Object) -> Ownership | None:
    name = names.label(target, f"{_KUSTOMIZE}/name")
    if not name and not _managed_by(target, "kustomize-controller"):
        return None
    owner, policy = _named("Flux's Kustomization", name), _setting(target, f"{_KUSTOMIZE}/ssa")
    if policy in ("ifnotpresent", "ignore") or _setting(target, f"{_KUSTOMIZE}/reconcile") == "disabled":
        return Ownership(owner, "Its annotation tells Flux to leave it alone.", leaves_it_alone=True)
    return Ownership(owner, f"Flux undoes Hone's writes {_annotate(f'{_KUSTOMIZE}/ssa: IfNotPresent')}")


def _helm_release(target: Object) -> Ownership | None:
    name = names.label(target, f"{_HELM}/name")
    if not name and not _managed_by(target, "helm-controller"):
        return None
    advice = "An upgrade of the release can undo Hone's writes, and no setting prevents that."
    if _setting(target, f"{_HELM}/driftDetection") != "disabled":
        advice += f" Drift detection, if it is on, undoes them {_annotate(f'{_HELM}/driftDetection: disabled')}"
    return Ownership(_named("Flux's HelmRelease", name), advice)


def _annotate(annotation: str) -> str:
    return f"unless the ConfigMap has this, in Git:\n  metadata:\n    annotations:\n      {annotation}"
