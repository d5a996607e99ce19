"""Checkpoints whose ONNX graphs misbehave."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import Classic

RULES = Classic(players=2, pawns=2, max_turns=40)
node = helper.make_node


def write(path, nodes=(), **constants):
    """Its scores are the masks plus the number `extra`, which the nodes work out. They may use the number `seen`."""
    nodes = [
        node("ReduceMin", ["observations"], ["seen"], keepdims=0),
        *(nodes or [node("Identity", ["seen"], ["extra"])]),
        node("Cast", ["masks"], ["legal"], to=TensorProto.FLOAT),
        node("Add", ["legal", "extra"], ["scores"]),
    ]
    kinds = {"observations": TensorProto.FLOAT, "masks": TensorProto.BOOL, "scores": TensorProto.FLOAT}
    *inputs, output = (helper.make_tensor_value_info(name, kind, ["rows", None]) for name, kind in kinds.items())
    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "net", inputs, [output], weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    Checkpoint(RULES, {"name": "onnx"}, {"graph": np.frombuffer(model.SerializeToString(), np.uint8)}).write(path)
    return str(path)


def summed(name):
    return node("ReduceSum", [name], ["extra"], keepdims=0)


def products(path, start="seen"):
    """Hours of work in little memory. From the `start` "one", it could all be done while the graph is loaded."""
    chain = [node("MatMul", [f"m{index}", "m0"], [f"m{index + 1}"]) for index in range(2000)]
    nodes = [node("Expand", [start, "shape"], ["m0"]), *chain, summed("m2000")]
    return write(path, nodes, shape=[4000, 4000], one=np.float32(1))


def one_long_operator(path):
    """Hours too, with no moment between operators at which to stop."""
    expansions = [node("Expand", ["seen", f"{name}_shape"], [name]) for name in ("picture", "filter")]
    nodes = [*expansions, node("MaxPool", ["picture"], ["pooled"], kernel_shape=[2000, 2000]), summed("pooled")]
    return write(path, nodes, picture_shape=[1, 1, 4000, 4000], filter_shape=[1])


def huge(path, start="seen"):
    return write(
        path, [node("Expand", [start, "shape"], ["all"]), summed("all")], shape=[750_000_000], one=np.float32(1)
    )


def large_for_each_row(path):
    """Each row takes 100 MB or so."""
    nodes = [node("Expand", ["observations", "shape"], ["all"]), summed("all")]
    return write(path, nodes, shape=[25_000_000 // RULES.layout.observation_size, 1, 1])


def doubling_its_rank(path):
    """onnxruntime takes gigabytes to work out the shapes."""
    chain = [node("Gather", [f"g{index}"] * 2, [f"g{index + 1}"]) for index in range(26)]
    nodes = [*chain, node("Cast", ["g26"], ["all"], to=TensorProto.FLOAT), summed("all")]
    return write(path, nodes, g0=np.zeros((1, 1), np.int64))


def scanning(path):
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("row", "same")]
    body = helper.make_graph([node("Identity", ["row"], ["same"])], "body", ends[:1], ends[1:])
    return write(path, [node("Scan", ["observations"], ["all"], body=body, num_scan_inputs=1), summed("all")])


def dropping(path, ratio=0.5, training=True):
    nodes = [node("Dropout", ["seen", "ratio", "training"], ["extra"])]
    return write(path, nodes, ratio=np.float32(ratio), training=training)


def wordy(path):
    nodes = [node("Cast", ["seen"], ["text"], to=TensorProto.STRING), node("Cast", ["text"], ["extra"], to=1)]
    return write(path, nodes)


def not_a_number(path):
    return write(path, [node("Div", ["seen", "seen"], ["extra"])])
