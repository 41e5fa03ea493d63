"""Running a model file's graph on the CPU with OpenVINO."""

import hashlib
import io
import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.files import write_bytes

# OpenVINO sets up its NumPy tables on first use, and deadlocks if two threads are first together. So this is first.
ov.Tensor(np.zeros(1, ov.Type.u8.to_dtype()), shared_memory=True).data  # noqa: B018


def read_graph(core: ov.Core, graphs: dict[str, bytes]) -> ov.Model:
    """The fastest graph there is, with the outputs `scores` and `distances` alone, in that order."""
    if "int8.xml" in graphs:
        return core.read_model(graphs["int8.xml"], graphs["int8.bin"])
    model = core.read_model(graphs["onnx"])
    model.remove_result(model.output("boxes").get_node())
    return model


class OpenVinoEngine:
    """Whole windows side by side use cores better than one window split among them.

    So each of `threads` has its own copy of the graph. That runs in the calling thread, where streams of one graph
    would hand every window to a thread of theirs and back. The compiled graph is `kept` in a file, if one is given.
    """

    def __init__(self, graphs: dict[str, bytes], threads: int, name: str, kept: Path | None = None) -> None:
        self._core, self._with_int8 = ov.Core(), "int8.xml" in graphs
        self._config: dict[str, object] = {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": 1}
        self._config["ENABLE_CPU_PINNING"] = False  # all copies would pin to the same first core
        if self._with_int8:
            self._config["INFERENCE_PRECISION_HINT"] = "f32"  # for the last layer: bfloat16 would blur the boxes
        self._idle: queue.LifoQueue[ov.InferRequest | None] = queue.LifoQueue()
        for _ in range(threads - 1):
            self._idle.put(None)  # copied once all the others are busy

        def load() -> str:
            try:
                self._compiled = self._compile(graphs, kept)
            except (RuntimeError, KeyError) as error:
                raise SarshipError(f"{name} is a damaged model file: its graph cannot be loaded.") from error
            model = self._copy()
            self._idle.put(model.create_infer_request())
            return "int8" if self._with_int8 else model.get_property("INFERENCE_PRECISION_HINT").get_type_name()

        # This takes as long as opening a scene and reading its first band, so the two go on side by side.
        loader = ThreadPoolExecutor(1)
        self._precision = loader.submit(load)
        loader.shutdown(wait=False)

    @property
    def runs_on(self) -> str:
        return f"OpenVINO {self._precision.result()}"

    def run(self, codes: NDArray) -> tuple[NDArray, NDArray]:
        self._precision.result()
        request = self._idle.get()
        try:
            request = request or self._copy().create_infer_request()
            outputs = request.infer(np.ascontiguousarray(codes)[None, None], share_inputs=True)
            scores, distances = outputs.to_tuple()  # by name would add a twentieth to a small window
            return scores[0], distances[0]
        finally:
            self._idle.put(request)

    def _copy(self) -> ov.CompiledModel:
        return self._core.import_model(io.BytesIO(self._compiled), "CPU", self._config)

    def _compile(self, graphs: dict[str, bytes], kept: Path | None) -> bytes:
        """A kept file starts with a seal, which holds only if it is whole and made from the same for the same."""
        cpu = [self._core.get_property("CPU", each) for each in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        origin = repr((ov.__version__, cpu, self._config)).encode()

        def seal(compiled: bytes) -> bytes:
            return (
                hashlib.sha256(b"".join([origin, *(graphs[name] for name in sorted(graphs)), compiled]))
                .hexdigest()
                .encode()
            )

        if kept:
            with suppress(OSError):
                found, _, compiled = kept.read_bytes().partition(b"\n")
                if found == seal(compiled):
                    return compiled
        model = self._core.compile_model(read_graph(self._core, graphs), "CPU", self._config)
        compiled = model.export_model().getvalue()
        if kept:
            with suppress(SarshipError):  # a cache that cannot be written costs only time
                write_bytes(kept, seal(compiled) + b"\n" + compiled)
        return compiled
