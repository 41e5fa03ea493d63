"""Parameters, arithmetic and time of each module of a network."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from sarship.networks.network import Network

SIDE_PX = 640
TIMED_RUNS = 3


def main_modules(module: nn.Module, prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    """The blocks that a diagram would show: the backbone's stages, each attention, the neck and the heads."""
    for name, child in module.named_children():
        if type(child) is nn.ModuleList or name in ("backbone", "body"):
            yield from main_modules(child, f"{prefix}{name}.")
        elif not isinstance(child, nn.Identity):
            yield prefix + name, child


@torch.no_grad()
def layer_costs(network: Network) -> list[dict[str, Any]]:
    """For each main module, in the order they run: GFLOPs, and PyTorch's milliseconds on the CPU, at 640 x 640."""
    codes, counter = torch.zeros(1, 1, SIDE_PX, SIDE_PX, dtype=torch.uint8), FlopCounterMode(display=False)
    modules = dict(main_modules(network.eval()))
    marks: dict[str, list[tuple[float, int]]] = defaultdict(list)  # the clock and the count, before and after each run
    with ExitStack() as hooks:
        for name, module in modules.items():
            for register in (module.register_forward_pre_hook, module.register_forward_hook):
                hooks.enter_context(
                    register(lambda *_, n=name: marks[n].append((time.perf_counter(), counter.get_total_flops())))
                )
        with counter:
            network(codes)
        for _ in range(TIMED_RUNS):
            network(codes)
    return [
        {
            "module": name,
            "type": type(modules[name]).__name__,
            "parameters": sum(weight.numel() for weight in modules[name].parameters()),
            "gflops": (own[1][1] - own[0][1]) / 1e9,
            "ms": 1000 * min(end[0] - start[0] for start, end in zip(own[2::2], own[3::2], strict=True)),
        }
        for name, own in marks.items()
    ]
