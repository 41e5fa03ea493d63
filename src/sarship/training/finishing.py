"""From trained weights to the model file: graphs, precision and the default threshold, all chosen on validation."""

import importlib.util
import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sarship.datasets.dataset import Dataset, Sample
from sarship.datasets.images import read_amplitude
from sarship.detection.detector import Detector
from sarship.detection.finders import Engine, NetworkFinder
from sarship.detection.torch_engine import TorchEngine
from sarship.evaluation.evaluate import Evaluation
from sarship.evaluation.results import as_labelled
from sarship.evaluation.scores import best_threshold
from sarship.hardware import usable_cores
from sarship.model_file import ModelCard, ModelFile
from sarship.networks.building import cost, stored_weights
from sarship.networks.network import Network
from sarship.scenes.array import ArrayScene
from sarship.training.batches import Batches
from sarship.training.graphs import int8_graphs, onnx_graph
from sarship.training.recipe import Recipe

CALIBRATION_WINDOWS = 128
IMAGES_FOR_THE_LOG, IMAGES_FOR_THE_MODEL = 100, 600
INT8_MAX_LOSS = 0.01  # of AP50-95, which is about what a short validation list can tell

logger = logging.getLogger("sarship")


@dataclass(frozen=True)
class Validation:
    dataset: Dataset
    samples: list[Sample]
    card: ModelCard

    def at_most(self, count: int) -> "Validation":
        """On evenly spaced images, so that a large set's validation does not outlast its training."""
        return replace(self, samples=self.samples[:: max(math.ceil(len(self.samples) / count), 1)])

    def of_engine(self, engine: Engine) -> Evaluation:
        finder = NetworkFinder(self.card, engine)
        detector = Detector(finder, threshold=finder.scoring_threshold)
        found = []
        for sample in self.samples:
            amplitude = read_amplitude(sample.path)
            scene = ArrayScene(amplitude, units="display" if amplitude.dtype == np.uint8 else "amplitude")
            found.append(as_labelled(detector.detect(scene), self.dataset))
        return Evaluation(self.card.network, self.dataset, "validation", self.samples, found, self.card.threshold)

    def of_network(self, network: Network) -> Evaluation:
        return self.of_engine(TorchEngine(network, next(network.parameters()).device))

    def log_row(self, network: Network) -> dict[str, float]:
        scores = self.at_most(IMAGES_FOR_THE_LOG).of_network(network).scores if self.samples else {}
        return {f"validation/{name}": value for name in ("ap50", "ap") if (value := scores.get(name)) is not None}


def write_model(path: Path, network: Network, validation: Validation, batches: Batches, recipe: Recipe) -> ModelCard:
    graphs, validation = {"onnx": onnx_graph(network)}, validation.at_most(IMAGES_FOR_THE_MODEL)
    result = validation.of_network(network)
    can_quantise = all(importlib.util.find_spec(name) for name in ("nncf", "openvino"))
    if recipe.int8 and can_quantise and (full_ap := result.scores["ap"]):
        from sarship.detection.openvino_engine import OpenVinoEngine

        rng = np.random.default_rng(recipe.seed)
        windows = [batches.window(rng, 256).pixels[None, None] for _ in range(CALIBRATION_WINDOWS)]
        int8 = int8_graphs(graphs["onnx"], windows)
        quantised = validation.of_engine(OpenVinoEngine(int8, usable_cores(), str(path)))
        keep = (quantised.scores["ap"] or 0) >= full_ap - INT8_MAX_LOSS
        logger.info(
            "Validation AP: %.3f in 32 bits, %.3f in 8. Using %d.", full_ap, quantised.scores["ap"], 8 if keep else 32
        )
        if keep:
            graphs, result = graphs | int8, quantised

    card = validation.card
    threshold = recipe.threshold or best_threshold(list(result.matching.classes.values())) or card.threshold
    parameters, gflops = cost(network)
    trained = {**card.trained, "validation": replace(result, threshold=threshold).scores}
    card = replace(card, threshold=threshold, parameters=parameters, gflops=gflops, trained=trained)
    logger.info("The model's threshold is %g.", threshold)
    ModelFile.write(path, card, graphs, stored_weights(network))
    return card
