"""Find the checks."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from tierscope.doctor import checks
from tierscope.doctor.check import Check


@cache
def all_checks() -> dict[str, type[Check]]:
    """By name, in the order of their tiers."""
    found = [
        member
        for module in pkgutil.walk_packages(checks.__path__, f"{checks.__name__}.")
        for _, member in inspect.getmembers(import_module(module.name), inspect.isclass)
        if issubclass(member, Check) and member.__module__ == module.name and "name" in vars(member)
    ]
    by_name = {check.name: check for check in sorted(found, key=lambda check: (check.tier, check.name))}
    if len(by_name) < len(found):
        raise TypeError("Two checks have the same name")
    return by_name
