import pytest


@pytest.fixture
def warm_starts():
    """Start drivers and generators the ordinary way here, since starting and ending them is what is tested."""
