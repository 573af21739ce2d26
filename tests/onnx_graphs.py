"""Small graphs with the signatures of Perch 2 and BirdNET. Their weights are synthetic."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BANDS = 16


def loudness_graph(path, name, length, outputs):
    """Each output holds the mean and then the largest magnitude of each of 16 runs of samples, times its place."""
    constants = {"shape": np.array([0, BANDS, -1]), "axis": np.array([2])}
    nodes = [
        helper.make_node("Reshape", [name, "shape"], ["runs"]),
        helper.make_node("Abs", ["runs"], ["size"]),
        helper.make_node("ReduceMean", ["size", "axis"], ["mean"], keepdims=0),
        helper.make_node("ReduceMax", ["size", "axis"], ["peak"], keepdims=0),
        helper.make_node("Concat", ["mean", "peak"], ["both"], axis=1),
    ]
    for place, output in enumerate(outputs, 1):
        constants[f"times {place}"] = np.array(place, np.float32)
        nodes.append(helper.make_node("Mul", ["both", f"times {place}"], [output]))
    graph = helper.make_graph(
        nodes,
        "loudness",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", length])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["batch", 2 * BANDS]) for output in outputs],
        [numpy_helper.from_array(values, key) for key, values in constants.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def perch(path):
    return loudness_graph(path, "inputs", 160_000, ["label", "embedding", "spectrogram"])


def birdnet(path):
    return loudness_graph(path, "input", 144_000, ["output"])
