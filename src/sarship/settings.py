"""Changing frozen dataclasses of settings by `KEY=VALUE`, with dotted keys for nested ones."""

import dataclasses
import difflib
import typing
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar

from sarship.errors import SarshipError

Settings = TypeVar("Settings")
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def flatten(settings: Any) -> dict[str, Any]:
    """Every setting under its dotted key, as values that JSON keeps unchanged."""

    def items(node: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for field in dataclasses.fields(node):
            value = getattr(node, field.name)
            if dataclasses.is_dataclass(value):
                yield from items(value, f"{prefix}{field.name}.")
            else:
                yield prefix + field.name, list(value) if isinstance(value, tuple) else value

    return dict(items(settings, ""))


def override(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A copy of `settings` with `changes`, which may be text as typed on a command line."""
    known = flatten(settings)
    for key in changes:
        if key not in known:
            near = difflib.get_close_matches(key, known, n=1, cutoff=0.5)
            hint = f"Did you mean {near[0]}?" if near else f"The settings are: {', '.join(known)}."
            raise SarshipError(f"There is no setting {key!r}. {hint}")
    return _replace(settings, changes, "")


def parse_changes(typed: list[str]) -> dict[str, str]:
    for change in typed:
        if "=" not in change:
            raise SarshipError(f"--set takes KEY=VALUE, not {change!r}.")
    return {key.strip(): value for key, _, value in (change.partition("=") for change in typed)}


def require(holds: bool, rule: str) -> None:
    """For `__post_init__`: state a rule that the settings must keep."""
    if not holds:
        raise SarshipError(f"Bad setting: {rule}.")


def _replace(node: Any, changes: Mapping[str, Any], prefix: str) -> Any:
    values = {}
    for name, kind in typing.get_type_hints(type(node)).items():
        key = prefix + name
        if dataclasses.is_dataclass(getattr(node, name)):
            values[name] = _replace(getattr(node, name), changes, f"{key}.")
        elif key in changes:
            try:
                values[name] = _convert(changes[key], kind)
            except (ValueError, TypeError, KeyError):
                wanted = " or ".join(typing.get_args(kind)) if typing.get_origin(kind) is Literal else None
                example = wanted or f"a value like {getattr(node, name)!r}"
                raise SarshipError(f"{key} cannot be {changes[key]!r}: give {example}.") from None
    return dataclasses.replace(node, **values)


def _convert(value: Any, kind: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is tuple:
        written = isinstance(value, str | int | float)
        parts = [part for part in str(value).strip("[]() ").split(",") if part] if written else value
        kinds = arguments[:1] * len(parts) if arguments[-1] is ... else arguments
        return tuple(_convert(part, item) for part, item in zip(parts, kinds, strict=True))
    text = str(value).strip()
    if origin is Literal:
        return arguments[arguments.index(text.lower())]
    return _BOOLEANS[text.lower()] if kind is bool else kind(text)
