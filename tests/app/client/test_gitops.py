import textwrap

import pytest
import yaml

from hone.app.client.gitops import ownerships

TRACKING, FLUX = "argocd.argoproj.io/tracking-id", {"kustomize.toolkit.fluxcd.io/name": "apps"}


def target(labels=None, annotations=None, manager="kubectl"):
    fields = {"labels": labels, "annotations": annotations, "managedFields": [{"manager": manager}]}
    return {"metadata": {"name": "profile", "namespace": "team"} | fields}


@pytest.mark.parametrize(
    ("obj", "owners"),
    [
        (target({"app.kubernetes.io/instance": "shop"}, manager="helm"), []),
        (target(annotations={TRACKING: "shop:/ConfigMap:other/profile"}), []),
        (target(annotations={TRACKING: "shop:/ConfigMap:team/profile"}), ['Argo CD\'s Application "shop"']),
        (target({"argocd.argoproj.io/instance": "shop"}), ['Argo CD\'s Application "shop"']),
        (target({"app.kubernetes.io/instance": "a"}, manager="argocd-controller"), ['Argo CD\'s Application "a"']),
        (target(FLUX), ['Flux\'s Kustomization "apps"']),
        (target(manager="kustomize-controller"), ["Flux's Kustomization"]),
        (target({"helm.toolkit.fluxcd.io/name": "shop"}), ['Flux\'s HelmRelease "shop"']),
    ],
)
def test_an_owner_is_seen_by_label_annotation_or_field_manager(obj, owners):
    assert [each.owner for each in ownerships(obj)] == owners


def setting(obj):
    (found,) = ownerships(obj)
    return yaml.safe_load(textwrap.dedent(found.advice.partition("\n")[2]))


def test_the_advice_is_the_setting_itself():
    ignored = {"kind": "ConfigMap", "name": "profile", "namespace": "team", "jsonPointers": ["/data", "/binaryData"]}
    assert setting(target(manager="argocd-controller")) == {
        "spec": {"ignoreDifferences": [ignored], "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]}}
    }
    advised = setting(target(FLUX))["metadata"]["annotations"]
    assert advised == {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}
    merged = {"kustomize.toolkit.fluxcd.io/ssa": "Merge"}
    assert [ownerships(target(FLUX, each))[0].leaves_it_alone for each in (advised, merged)] == [True, False]
