"""From the boxes that a search found to an analyst's tables: placed, measured, sorted out and matched to AIS."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.detections import BESIDE, CORNERS, Detections, Pictures, SceneSummary
from sarship.detection.maps import Maps
from sarship.detection.search import Found
from sarship.maritime import ghosts, hulls
from sarship.maritime.chart import Chart
from sarship.scaling import sea_level, to_grey
from sarship.scenes.ground import Ground
from sarship.scenes.scene import Scene
from sarship.scenes.window import CELL_PX
from sarship.table import OUTLINE, Table

if TYPE_CHECKING:
    from sarship.maritime.ais.reports import Reports

COARSEST_PIXEL_M = 60.0  # past this, all but the largest ships are under three pixels long
LAKE_KM2 = 10.0
KNOWN = "known structure"
FOR_LAKES = "Lakes and rivers count as land: search them with --land none or --land FILE"


class Survey:
    def __init__(self, scene: Scene, found: Found, maps: Maps, chart: Chart, class_names: Sequence[str]) -> None:
        self._scene, self._found, self._maps, self._chart, self._class_names = scene, found, maps, chart, class_names
        ships = found.ships[np.argsort(-found.ships.score, kind="stable")]
        lonlat = np.full((len(ships), 2), np.nan)
        if scene.geolocation:
            lonlat = scene.geolocation.lonlat(boxes.centres(ships.xyxy))
            wanted = np.broadcast_to(chart.of_interest(lonlat), len(ships))
            ships, lonlat = ships[wanted], lonlat[wanted]
        self._ships, self._lonlat, self._colrow = ships, lonlat, boxes.centres(ships.xyxy)
        self._notes, self._reason = list(scene.notes), np.full(len(ships), "", object)
        self._beside: dict[str, Table] = {}
        self._columns: dict[str, Any] = {
            "scene": scene.name,
            "class": np.array(class_names, object)[ships.class_id],
            **dict(zip(("col", "row", *CORNERS), (*self._colrow.T, *ships.xyxy.T), strict=True)),
            "score": ships.score,
            "contrast_db": ships.contrast_db,
            "polarisation": np.array(scene.polarisations, object)[ships.band],
            "lon": lonlat[:, 0],
            "lat": lonlat[:, 1],
            "time": scene.times(self._colrow),
        }

    def finish(self, reports: "Reports | None", settings: Mapping[str, Any], started: float) -> Detections:
        scene, maps = self._scene, self._maps
        if (scene.pixel_size_m or 0) > COARSEST_PIXEL_M:
            self._notes.append(
                f"its pixels are {scene.pixel_size_m:.0f} m wide, too coarse for ships: "
                f"search the product at {COARSEST_PIXEL_M:.0f} m or finer"
            )
        if scene.pixel_size_m:
            self._measure(scene.pixel_size_m)
        if scene.ground:
            self._trace_ghosts(scene.ground)
            self._hold_against_the_chart(scene.ground)
            self._outline(scene.ground)
            if reports:
                self._match(scene.ground, reports)

        aside = self._reason != ""
        every = Table(
            BESIDE["rejected"],
            {"id": np.argsort(np.argsort(aside, kind="stable")) + 1, **self._columns, "reason": self._reason},
        )
        kept = {name: column for name, column in every[~aside].columns.items() if name != "reason"}
        summary = SceneSummary(
            name=scene.name,
            width=scene.width,
            height=scene.height,
            units=scene.units,
            georeferenced=scene.geolocation is not None,
            searched_px=self._found.searched_px,
            examined_px=self._found.examined_px,
            ships=int((~aside).sum()),
            seconds=time.perf_counter() - started,
            notes=tuple(self._notes),
            settings=settings,
            time=scene.time.isoformat() if scene.time else None,
        )
        pictures = {} if maps.overview is None else {scene.name: self._pictures(maps.overview)}
        return Detections(kept, [summary], self._class_names, {"rejected": every[aside], **self._beside}, pictures)

    def _pictures(self, overview: NDArray) -> Pictures:
        """Compressed at once, since a thousand scenes may wait for their report."""
        scene = self._scene
        picture = scene.units == "display" and overview.max() < 256
        grey = to_grey(overview.astype(np.uint8) if picture else overview, sea_level(overview))
        return Pictures(
            cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes(),
            self._maps.factor,
            cv2.imencode(".png", self._maps.searched * np.uint8(255))[1].tobytes(),
            dict(zip(map(tuple, self._colrow.tolist()), self._ships.chip, strict=True)),
            scene.ground.steps(np.array([[scene.width, scene.height]]) / 2)[0].tolist() if scene.ground else None,
        )

    def _measure(self, pixel_m: float) -> None:
        ground, ships = self._scene.ground, self._ships
        steps = ground.steps(self._colrow) if ground else np.tile([[pixel_m, 0], [0, -pixel_m]], (len(ships), 1, 1))
        length_m, width_m, axis = hulls.measure(ships.chip, ships.xyxy, steps).T
        self._columns |= {"length_m": length_m, "width_m": width_m}
        if ground:
            self._columns["axis_deg"] = np.degrees(axis - ground.north_rad(self._lonlat)).round(1) % 180

    def _trace_ghosts(self, ground: Ground) -> None:
        radar, ships = self._scene.radar, self._ships
        if not radar or self._maps.peaks is None:
            return
        ghost_rows = radar.ghost_m(self._colrow) / np.linalg.norm(ground.steps(self._colrow)[:, 1], axis=1)
        for nth, row in enumerate(
            ghosts.ghost_sources(ships.xyxy, ships.chip, ships.band, ghost_rows, self._maps.peaks)
        ):
            if row == row:
                self._reason[nth] = f"azimuth ghost: of something far brighter near row {row:.0f}"
            elif ghosts.is_interference(ships.chip[nth], ships.xyxy[nth]):
                self._reason[nth] = "interference: part of a streak along the rows"

    def _hold_against_the_chart(self, ground: Ground) -> None:
        from sarship.maritime.land import BY_ISLET_M, on_islet, shore_m
        from sarship.maritime.waters import afloat

        if land := self._chart.land:
            away_m, ships = shore_m(land, ground, self._lonlat), self._ships
            self._columns["shore_km"] = away_m.clip(0) / 1000
            for nth in np.flatnonzero(away_m < 0):
                if not afloat(ships.chip[nth], ships.xyxy[nth], -away_m[nth]):
                    self._reason[nth] = f"on land: by {land.name}"
            near = np.flatnonzero(away_m < BY_ISLET_M)
            self._reason[near[on_islet(land, ground, self._lonlat[near])]] = f"on land: an islet of {land.name}"
        if structures := self._chart.structures:
            self._reason[structures.at(ground, self._lonlat)] = f"{KNOWN}: in {structures.name}"

    def _outline(self, ground: Ground) -> None:
        """The area searched, and notes on what was not."""
        from sarship.maritime.waters import outline

        maps, scene, land = self._maps, self._scene, self._chart.land
        searched = maps.searched
        if self._found.searched_px and searched.any():
            shape = np.array([outline(ground, searched, scene.height, scene.width)])
            area_km2 = self._found.searched_px * ground.pixel_area_m2 / 1e6
            self._beside["searched"] = Table(
                BESIDE["searched"], {"scene": scene.name, "area_km2": area_km2, OUTLINE: shape}
            )
        inland = maps.inland & maps.of_interest
        advice = f". {FOR_LAKES}" if self._chart.settings["land"] == "auto" else ""
        if not maps.of_interest.any():
            self._notes.append("it lies outside the area of interest")
        elif maps.wanted.any() and not (maps.data & maps.of_interest).any():
            self._notes.append("it holds no data there" if not maps.of_interest.all() else "it holds no data")
        elif land and inland.any() and not searched.any():
            self._notes.append(f"all of it is land by {land.name}{advice}")
        elif inland.any():
            share = (inland & maps.data).sum() / (maps.of_interest & maps.data).sum()
            lakes_km2 = maps.lakes.sum() * CELL_PX**2 * ground.pixel_area_m2 / 1e6
            lakes = f", of which {lakes_km2:.0f} km2 looks like open water{advice}" * bool(lakes_km2 > LAKE_KM2)
            self._notes.append(f"{share:.0%} of it is skipped as land{lakes}")

    def _match(self, ground: Ground, reports: "Reports") -> None:
        from sarship.maritime.ais.matching import Sighted, match
        from sarship.maritime.ais.tracks import KNOT_M_S
        from sarship.maritime.land import shore_m

        def searched(xy: NDArray) -> NDArray:
            return self._maps.holds(self._maps.searched, ground.pixels(xy)) & self._chart.of_interest(ground.lonlat(xy))

        own = np.flatnonzero([not reason.startswith(KNOWN) for reason in self._reason])
        xy = ground.xy(self._lonlat[own])
        result = match(
            self._scene, Sighted(xy, self._columns["length_m"][own], self._reason[own] != ""), reports, searched
        )
        self._notes += result.notes
        self._reason[own[result.status == "matched"]] = ""  # a vessel that is there is no ghost
        expected, paired = result.expected, result.vessel >= 0

        def of_vessels(which: NDArray) -> dict[str, NDArray]:
            mmsi = np.array([f"{number:09}" for number in expected.mmsi[which]], object)
            return {"mmsi": mmsi, "ais_name": expected.name[which], "ais_length_m": expected.length_m[which]}

        distance_m = np.linalg.norm(xy[paired] - expected.xy[result.vessel[paired]], axis=1)
        self._fill("ais_status", own, result.status)
        for name, values in {**of_vessels(result.vessel[paired]), "ais_distance_m": distance_m}.items():
            self._fill(name, own[paired], values)

        lonlat, colrow = ground.lonlat(expected.xy[result.unseen]), ground.pixels(expected.xy[result.unseen])
        unseen = dict(zip(("col", "row", "lon", "lat"), (*colrow.T, *lonlat.T), strict=True))
        unseen |= {"scene": self._scene.name, "time": self._scene.times(colrow), **of_vessels(result.unseen)}
        unseen |= {
            "speed_kn": expected.speed_m_s[result.unseen] / KNOT_M_S,
            "report_age_s": expected.age_s[result.unseen],
        }
        if self._chart.land:
            unseen["shore_km"] = shore_m(self._chart.land, ground, lonlat).clip(0) / 1000
        self._beside["unseen"] = Table(BESIDE["unseen"], unseen)

    def _fill(self, name: str, rows: NDArray, values: NDArray) -> None:
        self._columns[name] = np.full(len(self._ships), "" if values.dtype == object else np.nan, values.dtype)
        self._columns[name][rows] = values
