"""The `Trainer`: a network with all that one step of learning changes, and its checkpoints."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sarship.errors import SarshipError
from sarship.model_file import read_tensors, write_tensors
from sarship.networks.network import Network, Prediction
from sarship.training.batches import Targets
from sarship.training.losses import LOSSES
from sarship.training.optimiser import Average, build_optimisers
from sarship.training.recipe import Recipe
from sarship.training.team import ALONE, Team

CHECKPOINT_VERSION = 1
MAX_GRADIENT_NORM = 10.0


def read_checkpoint_header(path: Path) -> dict[str, Any]:
    return read_tensors(path, "checkpoint", CHECKPOINT_VERSION, "header only")[0]


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that is faster than 32 bits on this device, if any."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


class _AsTuple(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, codes: Tensor) -> tuple[Tensor, ...]:
        return tuple(part for part in self.network(codes) if part is not None)


class Trainer:
    def __init__(self, network: Network, recipe: Recipe, device: torch.device, team: Team = ALONE) -> None:
        self.team = team
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average = Average(self.network, recipe.averaging)
        team.share_batch_norm(self.network)
        self.device = device
        self._half = half_precision(device) if recipe.mixed_precision else None
        self._optimisers = build_optimisers(self.network, recipe)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._half == torch.float16)
        self._graphs: dict[torch.Size, Any] = {}
        self._weights = list(self.network.parameters())

    def step(self, step: int, codes: Tensor, targets: Targets, recipe: Recipe, rate: float) -> dict[str, Tensor]:
        """Learn from one batch. Returns the parts of its loss, still on the device."""
        with torch.autocast(self.device.type, self._half, enabled=self._half is not None, cache_enabled=False):
            replay = codes.is_cuda and recipe.cuda_graphs and self.team.size == 1
            prediction = self.team.predictions_of_all(self._replay(codes) if replay else self.network(codes))
        losses = LOSSES[self.network.head_kind](prediction, targets, codes.shape[2:], self.network, recipe)
        self._scaler.scale(torch.stack(list(losses.values())).sum()).backward()
        self.team.sum_gradients(self._weights)
        for optimiser in self._optimisers:
            self._scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group["share"]
            self._scaler.step(optimiser)
            optimiser.zero_grad()
        self._scaler.update()
        self.average.update(step)
        return {name: loss.detach() for name, loss in losses.items()}

    def _replay(self, codes: Tensor) -> Prediction:
        """The network as a CUDA graph for each shape: a GPU finishes small layers faster than Python calls them."""
        if codes.shape not in self._graphs:
            torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)  # capture has a stream of its own
            self._graphs[codes.shape] = torch.cuda.make_graphed_callables(_AsTuple(self.network), (codes.clone(),))
        return Prediction(*self._graphs[codes.shape](codes))

    def first_broken_weight(self) -> str | None:
        return next((name for name, value in self.network.state_dict().items() if not value.isfinite().all()), None)

    def save(self, path: Path, header: dict[str, Any]) -> None:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        tensors |= {f"average/{name}": value for name, value in self.average.network.state_dict().items()}
        for nth, optimiser in enumerate(self._optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser{nth}/{index}/{name}": value for name, value in state.items()}
        arrays = {name: value.cpu().contiguous().numpy() for name, value in tensors.items()}
        write_tensors(path, "checkpoint", CHECKPOINT_VERSION, {**header, "scaler": self._scaler.state_dict()}, arrays)

    def load(self, path: Path) -> dict[str, Any]:
        """Take up a checkpoint's state. Returns its header."""
        header, arrays = read_tensors(path, "checkpoint", CHECKPOINT_VERSION, "")

        def under(prefix: str) -> dict[str, Tensor]:
            return {
                name.removeprefix(prefix): torch.from_numpy(a) for name, a in arrays.items() if name.startswith(prefix)
            }

        try:
            self.network.load_state_dict(under("network/"))
            self.average.network.load_state_dict(under("average/"))
        except RuntimeError as error:
            raise SarshipError(f"{path} is damaged: its weights do not fit its network.") from error
        for nth, optimiser in enumerate(self._optimisers):
            weights = [weight for group in optimiser.param_groups for weight in group["params"]]
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in under(f"optimiser{nth}/").items():
                index, name = key.split("/")
                weight = weights[int(index)]
                # In the weight's own memory order, which the fused optimisers take for granted.
                state.setdefault(int(index), {})[name] = torch.empty_like(weight).copy_(value) if value.ndim else value
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        if header["scaler"]:
            self._scaler.load_state_dict(header["scaler"])
        return header
