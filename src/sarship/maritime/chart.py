"""The `Chart`: all that a user knows of the sea beforehand. Each part is loaded only when a scene needs it."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.files import walk
from sarship.scenes.scene import Scene

if TYPE_CHECKING:
    from sarship.maritime.ais.reports import Reports
    from sarship.maritime.land import Land

Named = str | os.PathLike[str]
SHORE, INLAND = 1, 2
AIS_MARGIN_M = 50_000.0  # reports this far outside a scene still show that a receiver was listening
WIDEST_SCENE_M = 4_000_000.0  # from its centre; past this the flat map, and so the land mask, does not hold


class Chart:
    def __init__(
        self,
        land: Named,
        aoi: Named | Sequence[float] | None,
        exclude: Named | None,
        ais: Named | Iterable[Named],
        ais_utc_offset_h: float,
    ) -> None:
        self._land = land.lower() if isinstance(land, str) and land.lower() in ("auto", "none") else Path(land)
        self._ais = [Path(each) for each in ([ais] if isinstance(ais, str | os.PathLike) else ais)]
        if empty := [path for path in self._ais if path.is_dir() and not any(walk(path))]:
            raise SarshipError(f"{empty[0]} holds no AIS file.")
        self._ais = [found for path in self._ais for found in (walk(path) if path.is_dir() else [path])]
        self._ais_utc_offset_h = ais_utc_offset_h
        if not abs(ais_utc_offset_h) <= 24:
            raise SarshipError(f"--ais-utc-offset is in hours, from -24 to 24, not {ais_utc_offset_h}.")
        if absent := [path for path in self._ais if not path.exists()]:
            raise SarshipError(f"{absent[0]} does not exist.")
        self._aoi = self.structures = None
        if isinstance(self._land, Path):
            self.land  # noqa: B018  (a bad file is told now)
        if aoi is not None or exclude is not None:
            from sarship.maritime.areas import Structures, read_aoi

            self._aoi = None if aoi is None else read_aoi(aoi)
            self.structures = None if exclude is None else Structures(Path(exclude))

        def name(given: Any) -> Any:
            return Path(given).name if isinstance(given, str | os.PathLike) else given and list(given)

        given = {"land": self._land if isinstance(self._land, Path) else None, "aoi": aoi, "exclude": exclude}
        self.files = {
            name: [Path(each)]
            for name, each in given.items()
            if isinstance(each, str | os.PathLike) and Path(each).is_file()
        }
        self.files["ais"] = self._ais
        self.settings = {"land": name(self._land), "aoi": name(aoi), "exclude": name(exclude)}
        self.settings |= {"ais": [path.name for path in self._ais], "ais_utc_offset_h": float(ais_utc_offset_h)}

    @cached_property
    def land(self) -> "Land | None":
        from sarship.maritime.coastline import Coastline
        from sarship.maritime.land import LandFile

        return LandFile(self._land) if isinstance(self._land, Path) else Coastline() if self._land == "auto" else None

    def cells(self, scene: Scene) -> tuple[NDArray | None, NDArray | None]:
        """The scene's `land_cells`, and those in the area of interest; None where nothing is known."""
        needs = {
            "--aoi": self._aoi is not None,
            "--exclude": self.structures,
            "--land FILE": isinstance(self._land, Path),
        }
        if not scene.ground:
            for option in filter(needs.get, needs):
                raise SarshipError(f"{scene.name} is not georeferenced, which {option} needs.")
            return None, None
        if scene.ground.radius_m > WIDEST_SCENE_M:
            raise SarshipError(f"{scene.name} is georeferenced over half the Earth. Mend its CRS or transform.")
        from sarship.maritime.waters import interest_cells, land_cells

        shape = scene.extent.cells.height, scene.extent.cells.width
        return (
            land_cells(scene.ground, shape, self.land) if self.land else None,
            None if self._aoi is None else interest_cells(scene.ground, shape, self._aoi),
        )

    def of_interest(self, lonlat: NDArray) -> NDArray | bool:
        from sarship.maritime.areas import inside

        return self._aoi is None or inside(self._aoi, lonlat)

    def reports(self, scene: Scene) -> "Reports | None":
        if not self._ais:
            return None
        if not scene.ground:
            raise SarshipError(f"{scene.name} is not georeferenced, which --ais needs.")
        if not scene.time:
            raise SarshipError(f"{scene.name} does not say when it was taken, which --ais needs. Give it with --time.")
        from sarship.maritime.ais.reports import read_reports

        return read_reports(self._ais, scene.ground.boxes(AIS_MARGIN_M), scene.time, self._ais_utc_offset_h)
