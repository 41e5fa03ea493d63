"""A table as points or polygons in WGS 84: GeoJSON, GeoPackage and KML.

A ship of an image with no georeferencing keeps its row and has no geometry. Pixels are never written as degrees.
"""

import html
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from sarship.table import OUTLINE, Table

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_geojson(table: Table, path: Path, name: str) -> None:
    def feature(row: dict[str, Any]) -> str:
        if OUTLINE in row:
            geometry = row.pop(OUTLINE).__geo_interface__
        else:
            geometry = None if row["lon"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
        return json.dumps({"type": "Feature", "geometry": geometry, "properties": row})

    path.write_text('{"type": "FeatureCollection", "features": [\n' + ",\n".join(map(feature, table)) + "\n]}\n")


def write_geopackage(table: Table, path: Path, name: str) -> None:
    import pyogrio.errors
    import pyogrio.raw
    import shapely

    columns = table.rounded()
    if OUTLINE in columns:
        kind, geometry = "MultiPolygon", columns.pop(OUTLINE)
    else:
        kind, geometry = "Point", shapely.points(columns["lon"], columns["lat"])
        geometry[np.isnan(table.lon)] = None
    nulls = [column == "" if column.dtype == object else None for column in columns.values()]
    try:
        pyogrio.raw.write(
            path,
            shapely.to_wkb(geometry),
            list(columns.values()),
            list(columns),
            nulls,
            driver="GPKG",
            layer=name,
            geometry_type=kind,
            crs="EPSG:4326",
            gdal_tz_offsets={"time": np.full(len(table), 100)},  # GDAL's code for UTC
            dataset_options={"VERSION": "1.2"},  # later versions draw a warning from all but recent GIS
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(str(error).rpartition("failed: ")[2]) from error


def write_kml(table: Table, path: Path, name: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">\n')
        file.write(f"<Document><name>{name}</name>\n")
        file.writelines(map(_placemark, table))
        file.write("</Document></kml>\n")


def _placemark(row: dict[str, Any]) -> str:
    if OUTLINE in row:
        shape = f"<MultiGeometry>{''.join(map(_polygon, row.pop(OUTLINE).geoms))}</MultiGeometry>"
    else:
        shape = "" if row["lon"] is None else f"<Point><coordinates>{row['lon']},{row['lat']}</coordinates></Point>"
    label = _text(row.get("id") or row.get("mmsi") or row["scene"])
    when = f"<TimeStamp><when>{row['time']}</when></TimeStamp>" if row.get("time") else ""
    data = "".join(
        f'<Data name="{key}"><value>{_text(value)}</value></Data>' for key, value in row.items() if value is not None
    )
    return f"<Placemark><name>{label}</name>{when}<ExtendedData>{data}</ExtendedData>{shape}</Placemark>\n"


def _polygon(polygon: Any) -> str:
    def ring(side: str, line: Any) -> str:
        points = " ".join(f"{lon},{lat}" for lon, lat in line.coords)
        return f"<{side}BoundaryIs><LinearRing><coordinates>{points}</coordinates></LinearRing></{side}BoundaryIs>"

    holes = "".join(ring("inner", hole) for hole in polygon.interiors)
    return f"<Polygon>{ring('outer', polygon.exterior)}{holes}</Polygon>"


def _text(value: Any) -> Any:
    """Globes show these values as HTML, so markup is escaped for them as well as for the file."""
    if not isinstance(value, str):
        return value
    return html.escape(NOT_XML.sub("\ufffd", html.escape(value) if "<" in value else value), quote=False)
