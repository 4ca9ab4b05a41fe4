def test_doctor_says_what_works_and_what_does_not(hone, proposals):
    checks = {each["name"]: each["message"] for each in hone.json("doctor")["checks"]}
    assert (checks["targets"], checks["store"]) == ("profile", "It holds 4 runs.")
    assert "FAILED cluster No cluster is set up" in hone.bare("doctor", status=1).prose


def test_doctor_prints_the_setting_that_a_gitops_owner_needs(hone):
    labels = {"hone.dev/target": "true", "kustomize.toolkit.fluxcd.io/name": "apps"}
    hone.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "profile", "labels": labels}})
    said = hone("doctor")
    assert 'belongs to Flux\'s Kustomization "apps"' in said.prose
    assert " kustomize.toolkit.fluxcd.io/ssa: IfNotPresent\n" in said.out
