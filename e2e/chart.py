"""The chart, as Helm installs it or renders it without a cluster."""

import yaml

from e2e.cluster import OPERATOR, ROOT, execute

CHART = ROOT / "charts/hone"


def helm(*words, given=None):
    return execute("helm", "--namespace", OPERATOR.name, *words, given=given).stdout


def render(*settings, values="", chart=CHART, check=True):
    """The objects by kind and name, or Helm's refusal. `values` is the text of a values file."""
    words = (word for each in settings for word in ("--set", each))
    done = execute("helm", "template", chart, "--kube-version=1.30.0", "--values=-", *words, given=values, check=check)
    objects = filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader))
    return done.stderr if done.returncode else {(each["kind"], each["metadata"]["name"]): each for each in objects}


def pod_of(objects):
    return objects["Deployment", "hone"]["spec"]["template"]["spec"]


def environment_of(objects):
    (container,) = pod_of(objects)["containers"]
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}
