"""Running a network with PyTorch: on CUDA, and during training."""

import threading

import numpy as np
import torch
from numpy.typing import NDArray

from sarship.networks.network import Network


class TorchEngine:
    def __init__(self, network: Network, device: str | torch.device) -> None:
        self._device = torch.device(device)
        self._network = network.to(self._device).eval()
        self._turn = threading.Lock()  # PyTorch spreads one window over the whole device

    @property
    def runs_on(self) -> str:
        return f"PyTorch {self._device.type}"

    def run(self, codes: NDArray) -> tuple[NDArray, NDArray]:
        # Windows come in many shapes, and timing cuDNN's algorithms for each would cost more than it saves.
        with self._turn, torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, benchmark=False):
            prediction = self._network(torch.from_numpy(np.ascontiguousarray(codes))[None, None].to(self._device))
            return prediction.scores()[0].cpu().numpy(), prediction.distances[0].cpu().numpy()
