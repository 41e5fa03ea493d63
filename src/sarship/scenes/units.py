"""The units of stored pixels: telling them from the pixels, and turning each into amplitude."""

import math
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from sarship.errors import SarshipError

Units = Literal["amplitude", "power", "db", "display"]

FILL_BELOW = -999.0  # -9999, -32768 and -3.4e38 are fill values even where a file does not declare them
DB_FILL_BELOW = -98.0  # no radar measures this little; -99 and -100 are fill
MAX_DB = 130.0  # uncalibrated 16-bit numbers reach 96 dB
SPECKLE_BLOCK_PX = 16
# Share of products, spread of log amplitude, and that spread's own log width: GRD, single-look, and averaged images.
USUAL_SPREADS = ((1.0, 0.24, 0.25), (0.3, 0.6, 0.2), (0.2, 0.09, 0.6))
FAINTEST = np.float32(1e-15)  # stands in for negative denoised power, which is data, unlike 0


def check_units(units: str) -> Units:
    for known in get_args(Units):
        if units.lower() == known:
            return known
    raise SarshipError(f"Unknown units {units!r}. Choose from: {', '.join(get_args(Units))}.")


def to_amplitude(stored: NDArray, units: Units, missing: NDArray | None) -> NDArray:
    """Amplitude as uint8 (display), uint16 or float32, with 0 for no data and for nothing else.

    A stored 0 is an undeclared margin in every unit but display, where black water is data and becomes 1.
    """
    if units == "display" and stored.dtype == np.uint8:
        amplitude = np.maximum(stored, np.uint8(1))
    elif units == "amplitude" and stored.dtype == np.uint16:
        amplitude = stored
    else:
        amplitude = _float_amplitude(stored.astype(np.float32), units)
    return amplitude if missing is None else amplitude * ~missing


def _float_amplitude(values: NDArray, units: Units) -> NDArray:
    with np.errstate(all="ignore"):
        data = (values > (DB_FILL_BELOW if units == "db" else FILL_BELOW)) & (values < np.inf)
        if units != "display":
            data &= values != 0
        if units == "db":
            values *= np.float32(math.log(10) / 20)
            np.exp(np.minimum(values, 40, out=values), out=values)
        else:
            np.maximum(values, FAINTEST, out=values)
            if units == "power":
                np.sqrt(values, out=values)
    if not data.all():
        values[~data] = 0
    return values


def infer_units(patches: Sequence[NDArray]) -> Units:
    """Tell the units of pixels that are not 8-bit, from 2-D float samples with NaN for no data.

    Each candidate turns the samples into amplitude, and the one whose result looks most like a radar image wins.
    """
    patches = [np.where((patch > DB_FILL_BELOW) & (patch != 0) & (patch < np.inf), patch, np.nan) for patch in patches]
    values = np.concatenate([patch[~np.isnan(patch)] for patch in patches])
    if not values.size:
        return "amplitude"
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95])
    if low < 0:
        # Removing thermal noise leaves negative power, but only slightly negative, and with a long bright tail.
        return "db" if low < -1 and high - median < 1.5 * (median - low) + 20 else "power"
    blocks = np.concatenate([_blocks(patch) for patch in patches])
    blocks = blocks[(blocks > 0).all(1)]
    blocks = blocks[np.argsort(blocks.max(1))[: (len(blocks) + 1) // 2]]  # the darker half has no ships
    if not len(blocks) or np.median(np.ptp(blocks, axis=1)) == 0:
        return "amplitude" if median > 0.6 else "power"  # no speckle to go by
    candidates: dict[Units, NDArray] = {"amplitude": np.log(blocks), "power": np.log(blocks) / 2}
    if values.max() < MAX_DB:
        candidates["db"] = blocks * (math.log(10) / 20)
    return max(candidates, key=lambda units: _likelihood(candidates[units], units))


def _blocks(patch: NDArray) -> NDArray:
    side = SPECKLE_BLOCK_PX // (2 if min(patch.shape) < 6 * SPECKLE_BLOCK_PX else 1)  # a chip has little open sea
    rows, cols = patch.shape[0] // side, patch.shape[1] // side
    return patch[: rows * side, : cols * side].reshape(rows, side, cols, side).swapaxes(1, 2).reshape(-1, side * side)


def _likelihood(log_amplitude: NDArray, units: Units) -> float:
    """How usual these (blocks, pixels) are for a radar image: in their level, their speckle's spread and its skew."""
    level = float(np.median(log_amplitude)) / math.log(10)
    spread = math.log(max(float(np.median(log_amplitude.std(1))), 1e-6))
    # Whatever the number of looks, speckled amplitude to the power 2/3 is symmetric (Wilson and Hilferty).
    # Texture lowers that exponent, and nothing raises it.
    low, middle, high = np.quantile(log_amplitude - log_amplitude.mean(1, keepdims=True), [0.03, 0.5, 0.97])
    exponent = float(2 * (2 * middle - low - high) / max((middle - low) ** 2 + (high - middle) ** 2, 1e-12))
    noise = 0.06 / math.exp(spread) / math.sqrt(len(log_amplitude))

    calibrated, counts = (0.3, 1.0) if units == "amplitude" else (1.0, 0.3)  # what each is usually stored as
    by_level = calibrated * _bell(level, -1.0, 0.38) + counts * _bell(level, 1.95, 0.45) + 0.01
    by_spread = sum(share * _bell(spread, math.log(usual), width) for share, usual, width in USUAL_SPREADS) + 0.005
    by_skew = _bell(exponent, 0.6, math.hypot(0.12 if exponent > 0.6 else 0.45, noise)) + 0.02
    return by_level * by_spread * by_skew


def _bell(value: float, centre: float, width: float) -> float:
    return math.exp(-(((value - centre) / width) ** 2) / 2)
