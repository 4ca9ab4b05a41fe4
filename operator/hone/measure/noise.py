"""Measures how much an agent disagrees with itself, on repeats that no verdict reads."""

import math
from statistics import fmean

from hone.measure.comparison import Comparison
from hone.measure.receipts import NOISE_REPEATS

TASKS = 40


def disagreement(compared: Comparison) -> float:
    """Return the mean squared difference between the baseline's two scores on a task, or 0 if it has no such pair."""
    pairs = compared.baseline.values("score", compared.tasks[:TASKS], NOISE_REPEATS).tolist()
    return fmean([(one - other) ** 2 for one, other in pairs if not math.isnan(one - other)] or [0.0])
