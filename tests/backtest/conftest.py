from tests.alerts.conftest import hook
from tests.query.conftest import scene
from tests.server.conftest import browser

__all__ = ["browser", "hook", "scene"]
