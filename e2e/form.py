"""Each journey has two forms. `make e2e` runs the short one, and `make nightly` the long one."""

import os

LONG = bool(os.environ.get("HONE_LONG_JOURNEYS"))

# An agent that is a server is started afresh for each part of the held-back tasks. The default is 48 parts.
MEASUREMENT = {} if LONG else {"processes": 8}
