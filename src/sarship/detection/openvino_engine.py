"""Running a model file's graph on the CPU with OpenVINO."""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from sarship.errors import SarshipError

# OpenVINO sets up its NumPy tables on first use, and deadlocks if two threads are first together. So this is first.
ov.Tensor(np.zeros(1, ov.Type.u8.to_dtype()), shared_memory=True).data  # noqa: B018


def read_graph(core: ov.Core, graphs: dict[str, bytes]) -> ov.Model:
    """The fastest graph there is, with the outputs `scores` and `distances` alone."""
    if "int8.xml" in graphs:
        return core.read_model(graphs["int8.xml"], graphs["int8.bin"])
    model = core.read_model(graphs["onnx"])
    model.remove_result(model.output("boxes").get_node())
    return model


class OpenVinoEngine:
    """One stream for each thread: whole windows side by side use cores better than one window split among them."""

    def __init__(self, graphs: dict[str, bytes], threads: int, name: str) -> None:
        self._idle: queue.SimpleQueue[ov.InferRequest] = queue.SimpleQueue()
        with_int8 = "int8.xml" in graphs
        config: dict[str, object] = {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads}
        config["ENABLE_CPU_PINNING"] = False  # several processes would all pin to the same first cores
        if with_int8:
            config["INFERENCE_PRECISION_HINT"] = "f32"  # for the last layer, so that every CPU gives the same boxes

        def compile_graph() -> str:
            core = ov.Core()
            try:
                compiled = core.compile_model(read_graph(core, graphs), "CPU", config)
            except (RuntimeError, KeyError) as error:
                raise SarshipError(f"{name} is a damaged model file: its graph cannot be loaded.") from error
            for _ in range(threads):
                self._idle.put(compiled.create_infer_request())
            return "int8" if with_int8 else compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()

        # Compiling takes as long as opening a scene and reading its first band, so the two go on side by side.
        compiler = ThreadPoolExecutor(1)
        self._precision = compiler.submit(compile_graph)
        compiler.shutdown(wait=False)

    @property
    def runs_on(self) -> str:
        return f"OpenVINO {self._precision.result()}"

    def run(self, codes: NDArray) -> tuple[NDArray, NDArray]:
        self._precision.result()
        request = self._idle.get()
        try:
            outputs = request.infer(np.ascontiguousarray(codes)[None, None], share_inputs=True)
            return outputs["scores"][0], outputs["distances"][0]
        finally:
            self._idle.put(request)
