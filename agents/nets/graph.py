"""An ONNX graph is a stranger's program. It is checked to be arithmetic on its own weights, and run within limits.

Its tensors are limited here. Only a process of its own can limit its time and the rest of its memory, and under a time
limit the arena gives it one.
"""

import math
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from sorry_env import AgentError
from sorry_env.lowlevel import Array

from ..runtime.signals import interruptibly

MAX_WORKING_BYTES = 512 * 2**20  # beyond its weights
_STANDARD_DOMAINS = ("", "ai.onnx")
# All of operator set 20, which `save` writes, but for loops, random numbers, text and pictures.
_OPERATORS = """
    Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization BitShift
    BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast CastLike Ceil Celu CenterCropPad Clip Col2Im
    Compress Concat ConcatFromSequence Constant ConstantOfShape Conv ConvInteger ConvTranspose Cos Cosh CumSum DFT
    DeformConv DepthToSpace DequantizeLinear Det Div Dropout DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expand
    EyeLike Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool
    Greater GreaterOrEqual GridSample GroupNormalization HammingWindow HannWindow HardSigmoid HardSwish Hardmax
    Identity If InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log
    LogSoftmax LpNormalization LpPool MatMul MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean
    MeanVarianceNormalization MelWeightMatrix Min Mish Mod Mul Neg NegativeLogLikelihoodLoss NonMaxSuppression
    NonZero Not OneHot Optional OptionalGetElement OptionalHasElement Or PRelu Pad Pow QLinearConv QLinearMatMul
    QuantizeLinear RNN Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean
    ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence RoiAlign Round STFT Scatter
    ScatterElements ScatterND Selu SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert
    SequenceLength Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax SoftmaxCrossEntropyLoss Softplus Softsign
    SpaceToDepth Split SplitToSequence Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu
    Unique Unsqueeze Upsample Where Xor
"""
_ALLOWED = frozenset(_OPERATORS.split())
_FATAL_ONLY = 4  # a log level: its errors reach us as exceptions
_making_session = threading.Lock()


def _parts_of(message: Any) -> Iterator[Any]:
    """Every message within it, however deep: graphs hold graphs, and operators hold tensors."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts_of(part)


def _check(content: bytes) -> None:
    import onnx  # It is slow to load, and most checkpoints hold no graph.

    model = onnx.ModelProto.FromString(content)
    # `save` writes a Scan for a net that uses torch's scan. Anyone can claim this name; the time limit is the guard.
    allowed = _ALLOWED | ({"Scan"} if model.producer_name == "pytorch" else set())
    for part in _parts_of(model):
        if isinstance(part, onnx.TensorProto):
            _check_tensor(part, len(content))
        elif isinstance(part, onnx.SparseTensorProto):
            raise AgentError("it holds a sparse tensor, which could unfold to any size")
        elif isinstance(part, onnx.FunctionProto):
            raise AgentError(f"it defines the custom operator {part.name!r}")
        elif isinstance(part, onnx.NodeProto):
            _check_node(part, allowed)
    _check_dropouts(list(_parts_of(model.graph)))


def _check_tensor(tensor: Any, file_size: int) -> None:
    if tensor.external_data or tensor.data_location != tensor.DEFAULT:
        raise AgentError("it refers to data outside the checkpoint")
    if tensor.data_type == tensor.STRING or math.prod(tensor.dims) > 2 * file_size:  # The smallest numbers have 4 bits.
        raise AgentError("it holds text, or a tensor that is larger than its data")


def _check_node(node: Any, allowed: frozenset[str]) -> None:
    import onnx

    if node.domain not in _STANDARD_DOMAINS or not onnx.defs.has(node.op_type):
        raise AgentError(f"it uses the custom operator {f'{node.domain}.{node.op_type}'.lstrip('.')!r}")
    if node.op_type not in allowed:
        raise AgentError(f"it uses {node.op_type}, but a checkpoint may only compute: no loops, random numbers or text")
    for attribute in node.attribute:  # Text lies outside the limit on memory.
        makes_text = attribute.name == "to" and attribute.i == onnx.TensorProto.STRING
        if makes_text or attribute.name.startswith("value_string"):
            raise AgentError("it computes with text")


def _check_dropouts(parts: list[Any]) -> None:
    """A Dropout draws random numbers, unless its ratio or its training mode is a constant zero."""
    import onnx

    nodes = [part for part in parts if isinstance(part, onnx.NodeProto)]
    graphs = [part for part in parts if isinstance(part, onnx.GraphProto)]
    switches = [node.input[1:] for node in nodes if node.op_type == "Dropout" and any(node.input[2:])]
    if not switches:
        return
    constants = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in nodes if node.op_type == "Constant"}
    for names in switches:
        if all(name not in constants or onnx.numpy_helper.to_array(constants[name]).any() for name in names):
            raise AgentError("it uses Dropout in training mode, but a checkpoint may not draw random numbers")


def _session(content: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It would report to its maker, from the import on.
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # Workers and threads are the caller's choice.
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that was checked
    options.add_session_config_entry("session.use_env_allocators", "1")
    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    with _making_session:  # A session keeps the allocator that was registered last, so each has its own.
        ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES + len(content)}))
        # Folding constants would run parts of the graph now, outside all limits.
        return ort.InferenceSession(content, options, ["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"])


class Graph:
    def __init__(self, content: bytes) -> None:
        self._content = content
        try:
            _check(content)
            self._session = interruptibly(_session, content)
        except Exception as error:  # Neither library has a common class of errors.
            raise AgentError(f"its ONNX graph is refused: {str(error)[:300]}") from None
        self.inputs = {each.name: each.shape for each in self._session.get_inputs()}

    def run(self, **inputs: Array) -> list[Array]:
        """The graph takes those of the inputs that it needs. A batch that needs too much memory is split."""
        try:
            return self._run_whole({name: inputs[name] for name in self.inputs})
        except Exception as error:
            if "Available memory of" not in str(error):
                raise AgentError(f"its ONNX graph failed: {type(error).__name__}: {str(error)[:300]}") from None
        if (half := len(inputs["masks"]) // 2) == 0:
            limit = MAX_WORKING_BYTES // 2**20
            raise AgentError(f"its ONNX graph needs more memory for one choice than the limit of {limit} MB")
        parts = slice(half), slice(half, None)
        outputs = (self.run(**{name: array[rows] for name, array in inputs.items()}) for rows in parts)
        return [np.concatenate(each) for each in zip(*outputs, strict=True)]

    def _run_whole(self, inputs: dict[str, Array]) -> list[Array]:
        import onnxruntime

        options = onnxruntime.RunOptions()
        try:
            return interruptibly(self._session.run, None, inputs, options)
        finally:
            options.terminate = True  # After Ctrl-C it ends with its present operator.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._content,)
