"""The metric-role registry, gathered from each platform's `metrics.py`."""

from functools import cache
from importlib import import_module

from tokentrail.model.objects import Metrics
from tokentrail.model.roles import Role, Roles


@cache
def roles_of(platform: str) -> Roles:
    roles: Roles = import_module(f"tokentrail.platforms.{platform}.metrics").ROLES
    return roles


def role_value(platform: str, role: Role, metrics: Metrics | None) -> int | None:
    """The sum of the role's counts. None if one of them is hidden: a part is not the whole."""
    total = None
    for name in roles_of(platform).get(role, ()):
        if metrics and name in metrics:
            if (count := metrics[name]) is None:
                return None
            total = count + (total or 0)
    return total
