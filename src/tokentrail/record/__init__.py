"""Importing this package hides the function `tokentrail.record`, so calls are passed on."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Callable(ModuleType):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return import_module("tokentrail.api.recording").record(*arguments, **options)


sys.modules[__name__].__class__ = _Callable
