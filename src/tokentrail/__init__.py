"""Records what every Solana token links to, at first sight, and answers who used it first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tokentrail.model.errors import InputError, StoreError, TokentrailError, UsageError
from tokentrail.model.version import __version__

if TYPE_CHECKING:
    from tokentrail.api.recording import record
    from tokentrail.api.trail import Trail, open
    from tokentrail.extract.reader import read_page
    from tokentrail.platforms.routing import route

__all__ = [
    "InputError",
    "StoreError",
    "TokentrailError",
    "Trail",
    "UsageError",
    "__version__",
    "open",
    "read_page",
    "record",
    "route",
]

# Loaded on first use, so that no caller pays for the parts that it leaves alone.
_HOMES = {
    "Trail": "api.trail",
    "open": "api.trail",
    "read_page": "extract.reader",
    "record": "api.recording",
    "route": "platforms.routing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokentrail' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"tokentrail.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
