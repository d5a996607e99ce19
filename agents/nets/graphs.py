"""ONNX graphs from files: checked to be nothing but arithmetic on their own weights, and then run."""

import os
from collections.abc import Iterator
from typing import Any

from sorry_env import AgentError
from sorry_env.lowlevel import Array

_STANDARD_DOMAINS = ("", "ai.onnx")
# Random numbers would not follow the seeds, and a loop need not end.
_REFUSED = (
    "Bernoulli",
    "Loop",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
)
_FATAL_ONLY = 4  # a log level: its errors reach us as exceptions


def _parts_of(message: Any) -> Iterator[Any]:
    """Every message within it, however deep: graphs hold graphs, and operators hold tensors."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts_of(part)


def _check(content: bytes) -> None:
    import onnx  # It is slow to load, and most checkpoints hold no graph.

    for part in _parts_of(onnx.ModelProto.FromString(content)):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location != part.DEFAULT):
            raise AgentError("it refers to data outside the checkpoint")
        if isinstance(part, onnx.FunctionProto):
            raise AgentError(f"it defines the custom operator {part.name!r}")
        if isinstance(part, onnx.NodeProto):
            if part.domain not in _STANDARD_DOMAINS or not onnx.defs.has(part.op_type):
                raise AgentError(f"it uses the custom operator {f'{part.domain}.{part.op_type}'.lstrip('.')!r}")
            if part.op_type in _REFUSED:
                raise AgentError(f"it uses {part.op_type}, but a checkpoint may neither loop nor draw random numbers")


def _session(content: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It would report to its maker, from the import on.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # Workers and threads are the caller's choice.
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that was checked
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


class Graph:
    def __init__(self, content: bytes) -> None:
        self._content = content
        try:
            _check(content)
            self._session = _session(content)
        except Exception as error:  # Neither library has a common class of errors.
            raise AgentError(f"its ONNX graph is refused: {str(error)[:300]}") from None
        self.inputs = {each.name: each.shape for each in self._session.get_inputs()}

    def run(self, **inputs: Array) -> list[Array]:
        """The graph takes those of the inputs that it needs."""
        try:
            return self._session.run(None, {name: inputs[name] for name in self.inputs})
        except Exception as error:
            raise AgentError(f"its ONNX graph failed: {type(error).__name__}: {str(error)[:300]}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._content,)
