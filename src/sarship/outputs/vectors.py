"""Ships as points in WGS 84: GeoJSON, GeoPackage and KML.

A ship of an image with no georeferencing keeps its row and has no geometry. Pixels are never written as degrees.
"""

import html
import json
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np

from sarship.detection.detections import Detections

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def write_geojson(ships: Detections, path: Path) -> None:
    def feature(row: dict[str, Any]) -> str:
        point = None if row["lon"] is None else {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
        return json.dumps({"type": "Feature", "geometry": point, "properties": row})

    path.write_text('{"type": "FeatureCollection", "features": [\n' + ",\n".join(map(feature, ships)) + "\n]}\n")


def write_geopackage(ships: Detections, path: Path) -> None:
    import pyogrio.errors
    import pyogrio.raw
    import shapely

    columns = ships.rounded()
    points = shapely.points(columns["lon"], columns["lat"])
    points[np.isnan(columns["lon"])] = None
    nulls = [column == "" if column.dtype == object else None for column in columns.values()]
    try:
        pyogrio.raw.write(
            path,
            shapely.to_wkb(points),
            list(columns.values()),
            list(columns),
            nulls,
            driver="GPKG",
            layer="ships",
            geometry_type="Point",
            crs="EPSG:4326",
            gdal_tz_offsets={"time": np.full(len(ships), 100)},  # GDAL's code for UTC
            dataset_options={"VERSION": "1.2"},  # later versions draw a warning from all but recent GIS
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(str(error)) from error


def write_kml(ships: Detections, path: Path) -> None:
    kml = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(kml, "Document")
    SubElement(document, "name").text = "ships"
    for row in ships:
        mark = SubElement(document, "Placemark")
        SubElement(mark, "name").text = str(row["id"])
        if row["time"]:
            SubElement(SubElement(mark, "TimeStamp"), "when").text = row["time"]
        data = SubElement(mark, "ExtendedData")
        for name, value in row.items():
            if value is not None:
                # Globes show these values as HTML, so markup is escaped for them as well as for the file.
                text = NOT_XML.sub("\ufffd", str(value))
                SubElement(SubElement(data, "Data", name=name), "value").text = (
                    html.escape(text) if "<" in text else text
                )
        if row["lon"] is not None:
            SubElement(SubElement(mark, "Point"), "coordinates").text = f"{row['lon']},{row['lat']}"
    ElementTree(kml).write(path, encoding="utf-8", xml_declaration=True)
