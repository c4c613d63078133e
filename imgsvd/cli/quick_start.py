"""The tricks that make a short run shorter. Each saves at least a tenth of a run; benchmarks/start_up.py shows it."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer


def skip_last_collection() -> None:
    """As Python exits, it would look through all that was imported for garbage, and find none that matters."""
    gc.freeze()


def spare_pydantic(command: Any) -> None:
    """Let a command convert its plain values itself. To do it, Typer 0.31 and later would import Pydantic.

    This replaces a private method of Typer's. If that goes, Typer converts them, and a test tells of the lost time.
    """
    command.context_settings["default_map"] = {"help": False}  # Typer makes this flag later, and would check its None
    for parameter in command.params:
        descriptor = getattr(parameter, "type_descriptor", None)
        if descriptor and descriptor.item_type in (bool, int, float, str, Path):
            parameter.get_runtime_param = _Conversion(descriptor.item_type, descriptor.parameter_info).itself


class _Conversion:
    def __init__(self, kind: Callable[[Any], Any], option: Any) -> None:
        self._kind, self._lowest, self._highest = kind, option.min, option.max

    def itself(self) -> "_Conversion":
        return self

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.coerce(item, param, ctx) for item in value]
        try:
            converted = None if value is None else self._kind(value)
            if converted is not None and not self._is_in_range(converted):
                raise ValueError(value)
        except ValueError as error:
            raise typer.BadParameter(str(error), ctx, param) from None
        return converted

    def _is_in_range(self, value: Any) -> bool:
        return (self._lowest is None or value >= self._lowest) and (self._highest is None or value <= self._highest)
