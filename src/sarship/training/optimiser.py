"""Optimisers, and the moving average of the weights."""

import copy
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from sarship.networks.network import Network
from sarship.training.recipe import Recipe

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # five rounds of this quintic take every singular value near 1
MUON_MIN_SIDE = 16  # thinner matrices, such as the stem's and the outputs', do better with AdamW


class Muon(torch.optim.Optimizer):
    """Momentum, made orthogonal for each kernel (Jordan et al., 2024), and scaled to take AdamW's rate."""

    def __init__(self, kernels: Iterable[Any], lr: float, weight_decay: float, momentum: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            kernels = [kernel for kernel in group["params"] if kernel.grad is not None]
            for kernel in kernels:
                if "momentum" not in self.state[kernel]:
                    self.state[kernel]["momentum"] = torch.zeros_like(kernel)
            grads, momenta = [kernel.grad for kernel in kernels], [self.state[kernel]["momentum"] for kernel in kernels]
            torch._foreach_lerp_(momenta, grads, 1 - group["momentum"])
            torch._foreach_mul_(kernels, 1 - group["lr"] * group["weight_decay"])
            # Kernels of one shape go through as one stack: a GPU's time here is all in the number of calls.
            alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
            for kernel, ahead in zip(kernels, torch._foreach_lerp(grads, momenta, group["momentum"]), strict=True):
                alike.setdefault(kernel.shape, []).append((kernel, ahead))
            for shape, pairs in alike.items():
                stack = torch.stack([ahead for _, ahead in pairs]).flatten(2)
                updates = _orthogonal(stack).reshape(-1, *shape).to(stack.dtype)
                size = 0.2 * math.sqrt(max(stack.shape[1:]))
                torch._foreach_add_([kernel for kernel, _ in pairs], updates.unbind(), alpha=-group["lr"] * size)


def _orthogonal(stack: Tensor) -> Tensor:
    tall = stack.shape[1] > stack.shape[2]
    x = stack.mT if tall else stack
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False) else x
    a, b, c = NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x


def build_optimisers(network: Network, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Each group of weights says what `share` of the rate it takes. Only kernels decay."""
    pretrained = set(network.pretrained_weights())
    groups: dict[tuple[bool, bool, bool], list[Tensor]] = {}
    for name, weight in network.named_parameters():
        kernel = weight.ndim > 1 and "bias" not in name
        hidden = kernel and min(len(weight), weight[0].numel()) >= MUON_MIN_SIDE and recipe.optimiser == "muon"
        groups.setdefault((hidden, kernel, weight in pretrained), []).append(weight)
    for_muon, rest = (
        [
            {
                "params": weights,
                "weight_decay": recipe.weight_decay * kernel,
                "share": recipe.pretrained_rate if old else 1,
            }
            for (hidden, kernel, old), weights in groups.items()
            if hidden == wanted
        ]
        for wanted in (True, False)
    )
    if recipe.optimiser == "sgd":
        return [torch.optim.SGD(rest, recipe.rate, recipe.momentum, nesterov=recipe.momentum > 0)]
    adam = torch.optim.AdamW(rest, recipe.rate, betas=(0.9, 0.99), fused=True)
    return [adam, Muon(for_muon, recipe.rate, recipe.weight_decay, recipe.momentum)] if for_muon else [adam]


class Average:
    """A copy of the network that follows it slowly, and so sits in the middle of where the steps jump about."""

    def __init__(self, network: Network, memory: float) -> None:
        self.network = copy.deepcopy(network).eval().requires_grad_(False)
        self._memory = memory
        self._own, self._followed = (
            [value for value in each.state_dict().values() if value.is_floating_point()]
            for each in (self.network, network)
        )

    def update(self, step: int) -> None:
        """Early on the memory is shorter, so that the random start is soon forgotten."""
        torch._foreach_lerp_(self._own, self._followed, 1 - min(self._memory, step / (step + 20)))
