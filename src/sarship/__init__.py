"""Find ships in radar (SAR) satellite images."""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# OpenVINO, NNCF, ONNX Runtime and the Hugging Face hub report their use unless these are set before their import.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from sarship.batch.run import run_batch
    from sarship.detection.detections import Detections
    from sarship.detection.detector import Detector
    from sarship.errors import SarshipError
    from sarship.evaluation.evaluate import evaluate
    from sarship.evaluation.points import score_points
    from sarship.scenes.inputs import open_scene, open_scenes
    from sarship.scenes.scene import Scene
    from sarship.training.run import train

__all__ = [
    "Detections",
    "Detector",
    "SarshipError",
    "Scene",
    "evaluate",
    "open_scene",
    "open_scenes",
    "run_batch",
    "score_points",
    "train",
]

# Imported on first use: `sarship --help` loads no numerical library, and detection never loads PyTorch.
_HOMES = {
    "Detections": "detection.detections",
    "Detector": "detection.detector",
    "SarshipError": "errors",
    "Scene": "scenes.scene",
    "evaluate": "evaluation.evaluate",
    "open_scene": "scenes.inputs",
    "open_scenes": "scenes.inputs",
    "run_batch": "batch.run",
    "score_points": "evaluation.points",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sarship' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sarship.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
