"""From a trained network to one ONNX file, checked against the network."""

import io
import json
import logging
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from torch import nn

from facepin.engine.model_file import FORMAT_VERSION, METADATA_KEY, ModelFile
from facepin.errors import ModelError
from facepin.files import atomic

_INPUT = "input"


def export(
    net: nn.Module,
    path: Path,
    metadata: Mapping[str, Any],
    samples: Sequence[NDArray[Any]],
    *,
    output_names: Sequence[str] = (),
    int8: bool = True,
    stays_float: Callable[[str], bool] = lambda name: False,
    free_axes: Sequence[int] = (0,),
    tolerance: float = 0.1,
    from_pixels: bool = False,
) -> float:
    """Write `net`, and return how far the file's first output is from it, relative to its spread.

    `samples` are batches of training inputs: they calibrate the int8 ranges, and the last is the
    check. If they are uint8 the file takes uint8, while `net` gets the same values as floats.
    `stays_float` picks nodes by name, such as "/head/Conv". Past `tolerance` nothing is written.
    `from_pixels` says that the first convolution reads the bytes as they are.
    """
    net = net.cpu().eval()
    floats = [sample.astype(np.float32) for sample in samples]
    model = _traced(net, floats[0], free_axes, output_names)
    if int8:
        floating = {node.name for node in model.graph.node if stays_float(node.name)}
        calibration = floats
        if from_pixels:  # a range of exactly 0 to 255 makes quantising the input a no-op
            floating |= {node.name for node in takewhile(_is_no_conv, model.graph.node)}
            calibration = [sample.copy() for sample in floats]
            for sample in calibration:
                sample.flat[:2] = 0, 255
        model = _quantised(model, calibration, floating)
    if samples[0].dtype == np.uint8:
        _take_bytes(model)
    if from_pixels:
        model = _simplified(model)
    text = json.dumps({"format": FORMAT_VERSION, **metadata}, separators=(",", ":"))
    onnx.helper.set_model_props(model, {METADATA_KEY: text})
    with torch.no_grad():
        outputs = net(torch.from_numpy(floats[-1]))
    expected = (outputs if isinstance(outputs, torch.Tensor) else outputs[0]).numpy()
    with atomic(path) as draft:
        draft.write_bytes(model.SerializeToString())
        got = ModelFile(draft, threads=1).run(samples[-1])[0]
        gap = float(np.abs(got - expected).mean() / (expected.std() + 1e-6))
        if not gap <= tolerance:
            raise ModelError(f"the exported model is {gap:.1%} off the trained one: not written")
    return gap


def _is_no_conv(node: onnx.NodeProto) -> bool:
    return node.op_type != "Conv"


def _traced(
    net: nn.Module, sample: NDArray[Any], free_axes: Sequence[int], output_names: Sequence[str]
) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of its own age
        torch.onnx.export(
            net,
            (torch.from_numpy(sample),),
            buffer,  # type: ignore[arg-type]
            input_names=[_INPUT],
            output_names=list(output_names),
            dynamic_axes={name: list(free_axes) for name in (_INPUT, *output_names)},
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: Sequence[NDArray[Any]]) -> None:
        self._feeds = iter([{_INPUT: sample} for sample in samples])

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self._feeds, None)


def _quantised(
    model: onnx.ModelProto, samples: Sequence[NDArray[Any]], floating: set[str]
) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # it advises, on the root logger, a step that tracing did
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "int8.onnx"
            quantization.quantize_static(
                model,
                path,
                _Calibration(samples),
                per_channel=True,
                reduce_range=True,  # 7-bit weights cannot saturate sums on CPUs without VNNI
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=list(floating),
                extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.2},
            )
            model = onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
    # A tensor need not be dequantised only to have its shape read.
    sources = {n.output[0]: n.input[0] for n in model.graph.node if n.op_type == "DequantizeLinear"}
    for node in model.graph.node:
        if node.op_type == "Shape":
            node.input[0] = sources.get(node.input[0], node.input[0])
    return model


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """After the rewrites that hold on any device, which then need not be made at every load."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = path = str(Path(folder) / "simple.onnx")
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        simple = onnx.load(path)
    # ONNX Runtime lists every operator set that it knows, which an older one would refuse.
    used = {node.domain for node in simple.graph.node}
    sets = [entry for entry in simple.opset_import if entry.domain in used]
    simple.ClearField("opset_import")
    simple.opset_import.extend(sets)
    return simple


def _take_bytes(model: onnx.ModelProto) -> None:
    """Make the input uint8, without a detour through floats if the graph only quantises it back."""
    graph = model.graph
    graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def readers(name: str) -> list[onnx.NodeProto]:
        return [node for node in graph.node if name in node.input and node.op_type != "Shape"]

    def only_picks(node: onnx.NodeProto) -> bool:
        """A gather works on bytes, and the cast that follows it then widens only what it took."""
        after = {reader.op_type for reader in readers(node.output[0])}
        return node.op_type == "Flatten" and after == {"GatherElements"}

    following = [node for node in readers(_INPUT) if not only_picks(node)]
    while len(following) == 1 and following[0].op_type in ("Reshape", "Transpose"):
        following = readers(following[0].output[0])
    first = following[0]
    quantises = len(following) == 1 and first.op_type == "QuantizeLinear"
    if quantises and [constants[name].item() for name in first.input[1:]] == [1, 0]:
        for node in readers(first.output[0]):
            node.input[0] = first.input[0]
        graph.node.remove(first)
        del graph.value_info[:]
    else:
        for node in readers(_INPUT):
            node.input[list(node.input).index(_INPUT)] = "floats"
        graph.node.insert(0, onnx.helper.make_node("Cast", [_INPUT], ["floats"], to=1))
