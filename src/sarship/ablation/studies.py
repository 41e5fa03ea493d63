"""Studies: the papers' own, and a user's from a YAML or JSON file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from sarship.errors import SarshipError


@dataclass(frozen=True)
class Study:
    name: str
    model: str
    variants: Mapping[str, Mapping[str, Any]]  # each row's label and its changes; the first is the baseline
    settings: Mapping[str, Any] = field(default_factory=dict)  # of all rows
    seeds: int = 1


def _both(attention: str) -> dict[str, str]:
    return {"network.main_attention": attention, "network.lateral_attention": attention}


# The rows learn from the labelled images alone, as in the papers.
_REAL = {"windows.simulated": 0}
_NARROW = _REAL | {"network.width": 0.125, "network.channels": 1}
_ATTENTION = {"network.main_attention": "pwsa", "network.lateral_attention": "nlsa"}
_TRF, _LOSS = {"network.pooling": "trf-spp"}, {"box_loss": "r-tradeoff"}
_OTHERS = {
    "SE": "se",
    "Shuffle Attention": "shuffle",
    "CBAM": "cbam",
    "ECA": "eca",
    "Coordinate Attention": "coordinate",
}
_SWIN = {"network.backbone": "swin", "network.pooling": "none"}
_SWIN_CC, _PAFF = _SWIN | {"network.csc": True}, {"network.neck": "paff"}

_TABLE_3: dict[str, Mapping[str, Any]] = {
    "YOLOv5": {},
    "+ PWSA & NLSA": _ATTENTION,
    "+ PWSA & NLSA + TRF-SPP": _ATTENTION | _TRF,
    "DSF-Net (all three)": _ATTENTION | _TRF | _LOSS,
    "+ TRF-SPP": _TRF,
    "+ R-tradeoff loss": _LOSS,
}
_TABLE_4 = {"YOLOv5": {}, "PWSA & NLSA": _ATTENTION} | {label: _both(name) for label, name in _OTHERS.items()}
_TABLE_5: dict[str, Mapping[str, Any]] = {"R = 1.0 (CIoU)": {}}
_TABLE_5 |= {f"R = {share}": {**_LOSS, "tradeoff": share} for share in (0.9, 0.7, 0.5, 0.3, 0.2, 0.1)}
_SWIN_PAFF: dict[str, Mapping[str, Any]] = {
    "YOLOX": {},
    "+ Swin-CC": _SWIN_CC,
    "+ PAFF": _PAFF,
    "Swin-PAFF (both)": _SWIN_CC | _PAFF,
    "+ Swin without CSC": _SWIN,
    "+ Swin-CC without ImageNet": _SWIN_CC | {"network.pretrained": "none"},
}

STUDIES = {
    study.name: study
    for study in (
        Study("dsf-net-table-3", "yolov5", _TABLE_3, _NARROW, seeds=3),
        Study("dsf-net-table-4", "yolov5", _TABLE_4, _NARROW),
        Study("dsf-net-table-5", "yolov5", _TABLE_5, _NARROW | _ATTENTION | _TRF),
        Study("swin-paff", "yolox", _SWIN_PAFF, _REAL),
    )
}


def find_study(name: str) -> Study:
    """A named study, or a file with `model`, `variants`, and optionally `settings` and `seeds`."""
    if name in STUDIES:
        return STUDIES[name]
    path = Path(name)
    if not path.is_file():
        raise SarshipError(f"There is no study {name!r}. Give a YAML file, or one of: {', '.join(STUDIES)}.")
    try:
        stated = yaml.safe_load(path.read_bytes())
        if not isinstance(stated, dict) or not stated.get("variants"):
            raise ValueError("it has no variants")
        variants = {str(label): dict(changes or {}) for label, changes in stated["variants"].items()}
        parts: dict[str, Any] = {"variants": variants, "settings": dict(stated.get("settings") or {})}
        parts |= {"seeds": int(str(stated["seeds"]))} if "seeds" in stated else {}
        study = Study(name=path.stem, **stated | parts)
    except (yaml.YAMLError, TypeError, KeyError, ValueError, AttributeError) as error:
        raise SarshipError(
            f"{path} is not a study ({' '.join(str(error).split())}). It takes `model`, `variants` (each a label with "
            "its settings), and optionally `settings` and `seeds`."
        ) from None
    return study
