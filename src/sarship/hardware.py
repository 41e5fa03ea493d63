"""The cores and the GPU that there are to work with."""

import ctypes
import importlib.util
import os

from sarship.errors import SarshipError

DEVICES = ("auto", "cpu", "cuda")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def wants_cuda(device: str) -> bool:
    """Whether `--device` comes to a GPU."""
    if device not in DEVICES:
        raise SarshipError(f"Unknown device {device!r}. Choose from: {', '.join(DEVICES)}.")
    available = device != "cpu" and _has_nvidia_driver() and _torch_has_cuda()
    if device == "cuda" and not available:
        raise SarshipError("--device cuda needs an NVIDIA GPU and PyTorch built for it. Use --device cpu.")
    return available


def _has_nvidia_driver() -> bool:
    """Asked first, since importing PyTorch to learn that there is no GPU takes longer than most searches."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _torch_has_cuda() -> bool:
    return importlib.util.find_spec("torch") is not None and importlib.import_module("torch").cuda.is_available()
