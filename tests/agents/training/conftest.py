import pytest

from sorry_agents.training import curves


@pytest.fixture(autouse=True)
def _empty_curves(request, monkeypatch):
    """Rendering its curve takes as long as the rest of a tiny run, so only the tests that look at it do that."""
    if not request.node.get_closest_marker("renders"):
        monkeypatch.setattr(curves, "png_of", lambda axes: b"")
