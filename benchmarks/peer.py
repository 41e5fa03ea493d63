"""The peer's side of `speed.py` and `race.py`, run in an environment of its own since Ultralytics is AGPL.

For speed, YOLO11n has random weights. They cost the same arithmetic as trained ones and find nothing, so the peer is
spared all merging of boxes.
"""

import json
import math
import os
import sys
import time
from pathlib import Path

os.environ.update(YOLO_OFFLINE="true", OPENVINO_TELEMETRY_OPTOUT="1", OMP_NUM_THREADS=str(os.cpu_count()))

SLICE_PX = 800
TRAINING_PX = 512  # about the size of an SSDD image


def prepare() -> None:
    from ultralytics import YOLO

    YOLO("yolo11n.yaml").save("yolo11n.pt")
    YOLO("yolo11n.pt").export(format="openvino", imgsz=SLICE_PX)


def sahi(picture: str) -> None:
    import torch
    from PIL import Image
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    Image.MAX_IMAGE_PIXELS = None
    model = AutoDetectionModel.from_pretrained("ultralytics", "yolo11n.pt", device="cpu", image_size=SLICE_PX)
    torch.set_num_threads(os.cpu_count())
    slices = {
        "slice_height": SLICE_PX,
        "slice_width": SLICE_PX,
        "overlap_height_ratio": 0.2,
        "overlap_width_ratio": 0.2,
    }
    get_sliced_prediction(picture, model, **slices, perform_standard_pred=False, verbose=0)


def network_alone(pixels: str) -> None:
    """Print the seconds for that many pixels, each seen once: no overlap, reading, scaling or decoding."""
    import numpy as np
    import openvino as ov

    graph = next(Path("yolo11n_openvino_model").glob("*.xml"))
    queue = ov.AsyncInferQueue(ov.Core().compile_model(graph, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}))
    tile = np.random.default_rng(0).random((1, 3, SLICE_PX, SLICE_PX), np.float32)
    for count in (2 * len(queue), math.ceil(int(pixels) / SLICE_PX**2)):  # to warm up, then to time
        started = time.perf_counter()
        for _ in range(count):
            queue.start_async(tile, share_inputs=True)
        queue.wait_all()
    print(time.perf_counter() - started)


def train(data: str, minutes: str, results: str) -> None:
    """With its own recipe, on all cores and with no time spent on validation. Writes COCO results for the test list."""
    import torch
    from ultralytics import YOLO
    from ultralytics.utils import USER_CONFIG_DIR

    (USER_CONFIG_DIR / "Arial.ttf").touch()  # or it would fetch one, for plots that are not drawn
    images = Path(data).resolve() / "images"
    Path("few.txt").write_text("\n".join(map(str, sorted((images / "train").iterdir())[:8])))
    Path("peer.yaml").write_text(
        json.dumps({"train": str(images / "train"), "val": str(Path("few.txt").resolve()), "names": ["ship"]})
    )
    model = YOLO("yolo11n.yaml")
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(os.cpu_count()))  # it leaves one core idle
    common = {"imgsz": TRAINING_PX, "device": "cpu"}
    model.train(
        data="peer.yaml",
        time=float(minutes) / 60,
        pretrained=False,
        cache=True,
        val=False,
        plots=False,
        project=Path("theirs").resolve(),
        **common,
    )
    entries = [
        {"file_name": Path(each.path).name, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0], "score": score}
        for each in YOLO(model.trainer.last).predict(images / "test", conf=0.001, stream=True, verbose=False, **common)
        for x0, y0, x1, y1, score, _ in each.boxes.data.tolist()
    ]
    Path(results).write_text(json.dumps(entries))


if __name__ == "__main__":
    {"prepare": prepare, "sahi": sahi, "network": network_alone, "train": train}[sys.argv[1]](*sys.argv[2:])
