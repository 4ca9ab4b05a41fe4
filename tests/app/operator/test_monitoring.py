import json
import re
from pathlib import Path

import yaml

from hone.api import names
from hone.app.operator.metrics import _GAUGES, Metrics
from hone.ports.clock import Clock
from hone.ports.records import Key

FILES = Path(__file__).parents[3] / "charts/hone/files/monitoring"


def test_every_metric_and_label_that_the_alerts_and_the_dashboard_use_exists():
    metrics = Metrics(Clock())
    metrics.executed("a", "scored")
    metrics.called("a", "agent", "ok", 1)
    metrics.reconciled(Key(names.RUN, "a", "b"), 1, None)
    served = {sample.name: set(sample.labels) for family in metrics.registry.collect() for sample in family.samples}
    served |= {name: set(labels) for name, (_, labels) in _GAUGES.items()}

    (group,) = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"]
    dashboard = json.loads((FILES / "dashboard.json").read_text())
    users = [*group["rules"], *(target for panel in dashboard["panels"] for target in panel["targets"])]
    for user in [*users, {"expr": dashboard["templating"]["list"][1]["query"]}]:
        used = re.findall(r"\bhone_\w+", user["expr"])
        assert used and set(used) <= served.keys(), user
        labels = re.findall(r'(\w+)=~?"', user["expr"]) + re.findall(r"(?:\{\{|\$labels\.)(\w+)", str(user))
        labels += [name for listed in re.findall(r"by \((.*?)\)", user["expr"]) for name in listed.split(", ")]
        assert set(labels) <= set().union(*map(served.get, used)), user
