"""Training in several processes, as torchrun starts them, to the same weights as one process would reach.

Each process takes its share of a step's windows. Batch norm sees the statistics of all of them, each process works out
the loss of the whole batch, and their gradients are summed. So no loss or optimiser needs to know of the others.
"""

import os
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from sarship.networks.network import Prediction


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: torch.device) -> "Team":
        """The processes that the environment names, or that the caller has joined already; else this one alone."""
        if not dist.is_initialized():
            if int(os.environ.get("WORLD_SIZE", 1)) == 1:
                return cls()
            if device.type == "cuda":
                torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
            dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        return cls(dist.get_rank(), dist.get_world_size())

    @property
    def leads(self) -> bool:
        """The leader alone validates, logs and writes."""
        return self.rank == 0

    def share(self, count: int) -> range:
        return range(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def agreed(self, value: float) -> float:
        """The leader's value, once all have come this far."""
        return value if self.size == 1 else self._summed(torch.tensor(value * self.leads, dtype=torch.float64)).item()

    def rows_of_all(self, own: Tensor) -> Tensor:
        """Only this process's rows carry a gradient."""
        if self.size == 1:
            return own
        counts = self._summed(torch.eye(self.size)[self.rank] * len(own)).long().tolist()
        first, whole = sum(counts[: self.rank]), own.new_zeros((sum(counts), *own.shape[1:]))
        whole[first : first + len(own)] = own.detach()
        self._summed(whole)
        return torch.cat([whole[:first], own, whole[first + len(own) :]])

    def predictions_of_all(self, own: Prediction) -> Prediction:
        return Prediction(*(self.rows_of_all(part) for part in own if part is not None))

    def share_batch_norm(self, network: nn.Module) -> None:
        for module in network.modules() if self.size > 1 else ():
            if type(module) is nn.BatchNorm2d:
                module.__class__ = _SharedBatchNorm

    def sum_gradients(self, weights: list[nn.Parameter]) -> None:
        if self.size > 1:
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            total = self._summed(torch.cat([gradient.flatten() for gradient in gradients]))
            for gradient, part in zip(gradients, total.split([each.numel() for each in gradients]), strict=True):
                gradient.copy_(part.view(gradient.shape))

    @staticmethod
    def _summed(values: Tensor) -> Tensor:
        dist.all_reduce(values)
        return values


ALONE = Team()


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        return Team._summed(values.clone())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return Team._summed(gradient.clone(memory_format=torch.contiguous_format))


class _SharedBatchNorm(nn.BatchNorm2d):
    """PyTorch's own SyncBatchNorm runs on GPUs only."""

    def forward(self, features: Tensor) -> Tensor:
        assert self.running_mean is not None
        assert self.running_var is not None
        variance, mean = (each.double() for each in torch.var_mean(features.float(), (0, 2, 3), correction=0))
        own = torch.stack([torch.ones_like(mean), mean, variance + mean**2]) * features[:, 0].numel()
        count, total, squares = _Sum.apply(own)
        mean, variance = total / count, squares / count - (total / count) ** 2
        with torch.no_grad():
            self.running_mean.lerp_(mean.float(), self.momentum or 0.1)
            self.running_var.lerp_((variance * count / (count - 1)).float(), self.momentum or 0.1)
        gain = self.weight * (variance + self.eps).rsqrt().float()
        return torch.addcmul((self.bias - mean.float() * gain)[:, None, None], features, gain[:, None, None]).to(
            features.dtype
        )
