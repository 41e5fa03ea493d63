"""A rectangle of whole pixels."""

from typing import NamedTuple

CELL_PX = 16  # maps of a scene, such as what is land and what passed the screen, have cells of this side


class Window(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def area(self) -> int:
        return self.height * self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def cells(self) -> "Window":
        """In a map of cells."""
        return Window(self.top // CELL_PX, self.left // CELL_PX, -(-self.height // CELL_PX), -(-self.width // CELL_PX))

    def moved(self, rows: int, cols: int) -> "Window":
        return self._replace(top=self.top + rows, left=self.left + cols)

    def within(self, outer: "Window") -> "Window":
        """This window slid, and if need be cut, to lie inside `outer`."""
        height, width = min(self.height, outer.height), min(self.width, outer.width)
        top = min(max(self.top, outer.top), outer.bottom - height)
        left = min(max(self.left, outer.left), outer.right - width)
        return Window(top, left, height, width)
