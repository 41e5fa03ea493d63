import cv2
import made
import numpy as np
import pytest
import rasterio
from made import THREE_SHIPS, assert_ships_at, write_image, write_raster

from sarship import SarshipError, open_scene
from sarship.datasets.images import read_amplitude
from sarship.scenes.inputs import find_inputs

FORMS = {
    "uint16 amplitude": ("amplitude", lambda a: a.astype(np.uint16)),
    "int32 amplitude": ("amplitude", lambda a: a.astype(np.int32)),
    "float amplitude": ("amplitude", lambda a: a),
    "calibrated amplitude": ("amplitude", lambda a: a / 500),
    "float power": ("power", lambda a: a**2),
    "sigma0": ("power", lambda a: (a / 500).astype(np.float64) ** 2),
    "sigma0 in dB": ("db", lambda a: 20 * np.log10(a / 500)),
    "uncalibrated dB": ("db", lambda a: 20 * np.log10(a)),
}


def test_sixteen_bits_are_used_in_full(detector, tmp_path):
    ships = detector.detect(write_raster(tmp_path / "a.tif", made.three_ships(level=3000).astype(np.uint16)))
    assert_ships_at(ships, THREE_SHIPS)
    assert (ships.contrast_db > 33).all()


@pytest.mark.parametrize("form", FORMS)
def test_every_unit_is_told_and_gives_the_same_ships(detector, tmp_path, form):
    units, convert = FORMS[form]
    ships = detector.detect(write_raster(tmp_path / "a.tif", convert(made.three_ships())))
    plain = detector.detect(made.three_ships())
    assert ships.scenes[0].units == units
    np.testing.assert_allclose(np.sort(ships.xyxy, 0), np.sort(plain.xyxy, 0), atol=0.5)


def test_stated_units_win():
    scene = open_scene(np.full((4, 4), 100.0), units="Power")
    assert scene.units == "power"
    assert scene.read()[0, 0, 0] == 10


def test_scaled_integers_marked_as_db_are_read_as_db(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.full((20, 20), -2000, np.int16), ["Sigma0_VV_db"])
    with rasterio.open(path, "r+") as raster:
        raster.scales = [0.01]
    np.testing.assert_allclose(open_scene(path).read(), 0.1, rtol=1e-5)


@pytest.mark.parametrize(
    "form", ["grey.png", "rgb.png", "rgba.png", "palette.png", "grey.JPG", "rgb.jpg", "rgb.tif", "grey.bmp"]
)
def test_one_picture_in_any_form_gives_the_same_ships(detector, tmp_path, form):
    grey, path = made.to_bytes(made.three_ships()), tmp_path / form
    if form == "palette.png":
        with rasterio.open(path, "w", "PNG", 400, 300, 1, dtype="uint8") as raster:
            raster.write(255 - grey, 1)
            raster.write_colormap(1, {entry: (255 - entry,) * 3 + (255,) for entry in range(256)})
    else:
        write_image(path, np.dstack({"grey": [grey], "rgb": [grey] * 3, "rgba": [grey] * 3 + [grey | 255]}[path.stem]))
    assert_ships_at(detector.detect(path), THREE_SHIPS, within=2)
    np.testing.assert_allclose(read_amplitude(path), open_scene(path).read(), atol=1)


def test_alpha_zero_is_no_data(detector, tmp_path):
    rgba = cv2.cvtColor(made.to_bytes(made.three_ships()), cv2.COLOR_GRAY2BGRA)
    rgba[:, :120, 3] = 0
    ships = detector.detect(write_image(tmp_path / "a.png", rgba))
    assert_ships_at(ships, THREE_SHIPS[1:])
    assert ships.scenes[0].searched_px == 300 * 280


@pytest.mark.parametrize("form", ["uint16 amplitude", "sigma0 in dB"])
def test_an_undeclared_ragged_margin_has_no_ships_and_is_not_searched(detector, tmp_path, form):
    pixels = FORMS[form][1](made.hull(made.sea(1300, 700), 500, 600))
    margin = np.arange(700) < np.random.default_rng(0).integers(150, 190, 130).repeat(10)[:, None]
    pixels[margin] = 0
    ships = detector.detect(write_raster(tmp_path / "a.tif", pixels))
    assert_ships_at(ships, [(500, 600)])
    assert ships.scenes[0].searched_px == (~margin).sum()


@pytest.mark.parametrize("shape", [(300, 400), (2300, 1200)])
def test_black_sea_in_8_bits_is_searched(detector, shape):
    picture = np.clip(made.hull(made.sea(*shape), 200, 150) / 4 - 22, 0, 255).astype(np.uint8)
    assert (picture == 0).mean() > 0.9
    ships = detector.detect(picture)
    assert_ships_at(ships, [(200, 150)])
    assert ships.scenes[0].searched_px == picture.size


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("nodata", [0, -32768, -9999, np.nan])
def test_holes_in_a_db_scene_are_not_ships(detector, tmp_path, nodata, declared):
    pixels = 20 * np.log10(made.three_ships() / 500)
    pixels[20:26, 200:225] = pixels[180:280, 30:130] = pixels[100:103, 300:303] = nodata
    path = write_raster(tmp_path / "a.tif", pixels, nodata=nodata if declared else None)
    assert_ships_at(detector.detect(path), THREE_SHIPS)


def test_denoised_power_with_negative_values_is_all_data(detector):
    ships = detector.detect((made.three_ships() / 500) ** 2 - 0.008)
    assert_ships_at(ships, THREE_SHIPS)
    assert (ships.scenes[0].units, ships.scenes[0].searched_px) == ("power", 300 * 400)


def test_a_ship_is_one_row_whichever_polarisations_show_it(detector, tmp_path):
    vv, vh = made.hull(made.sea(300, 400, 1), 60, 70), made.three_ships() / 3
    angle = np.full_like(vv, 38)
    ships = detector.detect(write_raster(tmp_path / "a.tif", np.stack([vv, vh, angle]), ["VV", "VH", "angle"]))
    assert_ships_at(ships, THREE_SHIPS)
    assert set(ships[ships.col > 100].polarisation) == {"VH"}


def test_arrays_may_have_bands_last_or_be_masked(detector):
    assert_ships_at(detector.detect(np.dstack([made.three_ships()] * 2)), THREE_SHIPS)
    masked = np.ma.masked_where(np.indices((300, 400))[1] < 120, made.three_ships())
    assert_ships_at(detector.detect(masked), THREE_SHIPS[1:])


@pytest.mark.parametrize("pixels", [np.zeros(5), np.zeros((0, 5)), np.zeros((9, 9, 9)), np.array([["a"]])])
def test_an_array_that_is_no_image_is_refused(pixels):
    with pytest.raises(SarshipError):
        open_scene(pixels)


def test_scenes_are_named_with_as_much_path_as_tells_them_apart(tmp_path):
    for name in ("x/a/1.png", "x/b/1.png", "x/b/2.PNG", "x/b/notes.txt"):
        made.write_text(tmp_path / name, "")
    assert list(find_inputs([tmp_path / "x", tmp_path / "x/b/2.PNG"])) == ["a/1.png", "b/1.png", "2.PNG"]


def test_a_virtual_raster_cannot_point_at_other_files(tmp_path):
    source = write_raster(tmp_path / "private.tif", made.sea(9, 9))
    pointer = f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource>"
    band = f'<VRTRasterBand band="1">{pointer}</VRTRasterBand>'
    with pytest.raises(SarshipError, match="not an image"):
        open_scene(
            made.write_text(tmp_path / "a.tif", f'<VRTDataset rasterXSize="9" rasterYSize="9">{band}</VRTDataset>')
        )


def test_two_files_are_one_scene_of_two_polarisations(command, tmp_path):
    vv = made.write_raster(
        tmp_path / "a_vv.tif", made.hull(made.sea(300, 400, 1), 60, 70).astype(np.uint16), **made.UTM
    )
    vh = made.write_raster(tmp_path / "a_vh.tif", 20 * np.log10(made.three_ships() / 900), **made.UTM)
    status, out, _ = command("detect", vv, "--cross-pol", vh)
    assert (status, len(out.splitlines()), out.count(" VH ") >= 2) == (0, 4, True)
    for other in ({"pixels": made.sea(30, 40)} | made.UTM, {"pixels": made.sea(300, 400)} | made.placed_at(0, 0)):
        status, _, err = command("detect", vv, "--cross-pol", made.write_raster(tmp_path / "b.tif", **other))
        assert (status, "one grid" in err) == (2, True)
