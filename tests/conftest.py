"""Settings that keep the whole suite fast."""

import gc
import os

# The default makes the collector walk the many objects that collecting the tests creates, again and again.
gc.set_threshold(50_000)
# Each worker has a core, and OpenBLAS's idle threads would spin on the others.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    """Keep later collections away from the modules and the tests, which live as long as the process."""
    gc.freeze()
