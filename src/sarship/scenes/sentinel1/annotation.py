"""Values from a product's XML. A missing or garbled one is a ValueError."""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray


def text(parent: Element, path: str) -> str:
    found = parent.findtext(path)
    if not found:
        raise ValueError(f"<{parent.tag}> has no {path}")
    return found


def number(parent: Element, path: str) -> float:
    return float(text(parent, path))


def numbers(parent: Element, path: str) -> NDArray:
    return np.array(text(parent, path).split(), float)


def instant(parent: Element, path: str) -> np.datetime64:
    return np.datetime64(text(parent, path), "us")


def table(parent: Element, path: str, *columns: str) -> NDArray:
    """(elements, columns) numbers of each element at `path`."""
    return np.array([[number(each, column) for column in columns] for each in parent.iterfind(path)])
