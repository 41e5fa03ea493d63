"""How long work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""


def silent(share: float) -> None:
    """The `Progress` that shows nothing."""
