"""Real products' metadata, with simulated pixels put in."""

import shutil
import zipfile
from pathlib import Path

import made
import numpy as np
import pytest
import rasterio
from scipy.interpolate import RegularGridInterpolator

from sarship import Detector, SarshipError, open_scene
from sarship.scenes.geoid import geoid_height_m
from sarship.scenes.inputs import find_inputs
from sarship.scenes.sentinel1.annotation import number, numbers
from sarship.scenes.sentinel1.range_doppler import to_earth_centred
from sarship.scenes.window import Window

PRODUCTS = ["BB15", "6D00.zip", "3768.zip", "ECC8.SAFE", "5371.SAFE", "4B8B.SAFE"]
PATCH = Window(2048, 3072, 300, 400)
SHIPS = [(col + PATCH.left, row + PATCH.top) for col, row in made.THREE_SHIPS]


def real(data, ending):
    return next((data / "products").glob(f"*{ending}"))


def with_pixels(data, ending, folder, pixels=None, place=PATCH):
    """A copy of a product, all no-data but for one patch."""
    source, copy = real(data, ending), folder / "renamed"
    if source.is_dir():
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns("measurement"), copy_function=shutil.copyfile)
        copy.chmod(0o755)
    else:
        shutil.unpack_archive(source, folder / "unpacked")
        next((folder / "unpacked").rglob("manifest.safe")).parent.rename(copy)
    scene = open_scene(copy)
    (copy / "measurement").mkdir(exist_ok=True)
    for annotation in (copy / "annotation").glob("*.xml"):
        profile = {"dtype": "uint16", "tiled": True, "sparse_ok": True, "compress": "zstd"}
        with rasterio.open(
            copy / f"measurement/{annotation.stem}.tiff", "w", "GTiff", scene.width, scene.height, 1, **profile
        ) as raster:
            patch = made.three_ships() if pixels is None else pixels
            raster.write(patch.astype(np.uint16), 1, window=((place.top, place.bottom), (place.left, place.right)))
    return copy


def metres_between(first, second):
    return np.linalg.norm(to_earth_centred(first, 0) - to_earth_centred(second, 0), axis=1)


def test_the_geoid_has_its_known_heights():
    assert geoid_height_m(np.array([[0, 0]])) == pytest.approx(17.2, abs=0.1)
    assert np.ptp(geoid_height_m(np.array([[179.999, 10], [-180, 10]]))) < 0.01


@pytest.mark.parametrize("ending", PRODUCTS)
def test_esas_grid_is_reproduced_at_its_own_heights(data, ending):
    geometry = open_scene(real(data, ending)).geolocation
    nodes = geometry.nodes
    assert metres_between(geometry.lonlat(nodes[:, :2] + 0.5, nodes[:, 4]), nodes[:, 2:4]).max() < 0.7


def test_water_lies_on_the_geoid(data):
    geometry, middle = open_scene(real(data, "5371.SAFE")).geolocation, np.array([[13_000.0, 8000]])
    assert metres_between(geometry.lonlat(middle), geometry.lonlat(middle, np.zeros(1))) == pytest.approx(58, abs=6)


@pytest.mark.parametrize("ending", PRODUCTS)
def test_every_product_runs_and_each_ship_has_its_own_time(data, tmp_path, ending):
    with open_scene(with_pixels(data, ending, tmp_path)) as scene:
        around = scene.geolocation.lonlat(np.array(SHIPS, float))
        ships = Detector(land="none", aoi=[*around.min(0) - 0.01, *around.max(0) + 0.01]).detect(scene)
    made.assert_ships_at(ships, SHIPS)
    seconds = (ships.time[np.argsort(ships.row)] - np.datetime64(scene.time.replace(tzinfo=None))) / np.timedelta64(
        1, "s"
    )
    np.testing.assert_allclose(seconds, np.sort(ships.row) * scene.pixel_size_m / 6750, rtol=0.05)
    assert np.isfinite(ships.lat).all()


def test_a_renamed_zip_without_vh_runs_on_vv_and_says_so(data, command, tmp_path):
    archive = Path(
        shutil.make_archive(tmp_path / "in/scene 1", "zip", tmp_path, with_pixels(data, "5371.SAFE", tmp_path).name)
    )
    status, out, err = command("detect", archive.parent, "--land", "none")
    assert (status, out.count(" VV "), "no pixels for VH" in err) == (0, 3, True)

    archive.write_bytes(archive.read_bytes()[:-2000])
    status, _, err = command("detect", archive, "-o", "ships.csv")
    assert (status, "truncated or damaged" in err, Path("ships.csv").exists()) == (2, True, False)


def test_a_cog_product_has_its_processors_version_and_runs(data, tmp_path):
    folder = with_pixels(data, "5371.SAFE", tmp_path).rename(tmp_path / "a_COG.SAFE")
    for path in [*folder.rglob("*.xml"), *folder.rglob("*.tiff")]:
        path.rename(path.with_stem(path.stem + "-cog"))
    manifest, converter = folder / "manifest.safe", '<safe:software name="Sentinel-1 COGifier" version="001.00"/>'
    manifest.write_text(manifest.read_text().replace("<safe:software", converter + "<safe:software", 1))
    scene = open_scene(folder)
    assert scene.describe()["processor"] == 3.4
    made.assert_ships_at(Detector("cfar").detect(scene.read(PATCH)), made.THREE_SHIPS)


def test_sea_beside_high_land_lies_where_the_range_puts_it_and_not_where_the_grid_does(data):
    geometry = open_scene(real(data, "6D00.zip")).geolocation
    node = geometry.nodes[np.abs(geometry.nodes[:, 4] - 500).argmin()][None]
    incidence = open_scene(real(data, "6D00.zip")).radar._incidence(node[0, 0])
    nearer_m = (node[0, 4] - geoid_height_m(node[:, 2:4])) / np.tan(incidence)
    assert metres_between(geometry.lonlat(node[:, :2] + 0.5), node[:, 2:4]) == pytest.approx(nearer_m, rel=0.02)


def test_ghost_distances_are_those_of_each_sub_swath(data):
    found_m = open_scene(real(data, "5371.SAFE")).radar.ghost_m(np.array([[4000.0, 9], [13_000, 9], [22_000, 9]]))
    assert ((found_m > [5020, 4500, 5570]) & (found_m < [5330, 4800, 5930])).all()


def test_a_folder_of_products_gives_each_as_one_scene(data):
    assert len(find_inputs([data / "products"])) == len(PRODUCTS)


def test_sigma0_is_the_denoised_number_over_the_interpolated_gain(data, tmp_path):
    last_rows = Window(16_705 - 300, 5000, 300, 400)
    scene = open_scene(with_pixels(data, "5371.SAFE", tmp_path, np.full((300, 400), 100), last_rows))
    vectors = scene.product.xml("calibration", "VV").findall(".//calibrationVector")
    nodes = [number(each, "line") for each in vectors], numbers(vectors[0], "pixel")
    gain = RegularGridInterpolator(nodes, [numbers(each, "sigmaNought") for each in vectors])([16_500, 5123])
    plain, denoised = scene.sigma0(last_rows, denoise=False), scene.sigma0(last_rows)
    assert plain[0, 16_500 - last_rows.top, 123] == pytest.approx(100**2 / gain[0] ** 2, rel=1e-5)
    noise_db = 10 * np.log10(plain - denoised)
    assert ((noise_db > -30) & (noise_db < -21)).all()  # the known range of IW's noise floor


def test_an_old_products_border_junk_is_no_data_but_its_dark_sea_is_not(data, tmp_path):
    pixels, edge = np.full((300, 400), 60), Window(5000, 0, 300, 400)
    pixels[:, :90] = pixels[:, 200:250] = 8
    read = open_scene(with_pixels(data, "6D00.zip", tmp_path, pixels, edge)).read(edge)[0]
    assert (read[:, :90].max(), read[:, 90:].min()) == (0, 8)


@pytest.mark.parametrize(
    ("pattern", "message"), [("*SLC*.SAFE", "SLC product"), ("*SLC*.zip", "SLC product"), ("S2A*", "Sentinel-2")]
)
def test_other_products_are_named_for_what_they_are(data, pattern, message):
    with pytest.raises(SarshipError, match=message):
        open_scene(next((data / "not-grd").glob(pattern)))


def test_a_product_without_pixels_is_described_but_not_searched(data, detector):
    assert open_scene(real(data, "BB15")).describe()["mode"] == "EW"
    with pytest.raises(SarshipError, match="has no pixels"):
        detector.detect(real(data, "BB15"))


def test_a_zip_of_something_else_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    with pytest.raises(SarshipError, match="no Sentinel-1 product"):
        open_scene(tmp_path / "a.zip")
