"""From a torch module to the bytes of an ONNX graph."""

import contextlib
import io
import logging
import os
import warnings
from collections.abc import Iterator
from unittest import mock

import torch
from torch import Tensor, nn
from torch.jit import TracerWarning  # type: ignore[attr-defined]

_OPSET = 20


def by_tracing(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> bytes:
    """It takes a moment where `by_capture` takes seconds, but torch may drop it, and it knows fewer operators."""
    file = io.BytesIO()
    # When it fails, it prints the whole graph from C++, whatever it is told.
    with _quietly(), mock.patch.object(torch._C, "_jit_onnx_log", create=True):
        # It would freeze a Python branch on the data, with only this warning. Constants are what they should be.
        warnings.filterwarnings("error", category=TracerWarning, module=r"(?!torch\.)")
        warnings.filterwarnings("ignore", ".*registered as constants")
        torch.onnx.export(
            module, tuple(inputs.values()), file, input_names=list(inputs), output_names=outputs,  # type: ignore[arg-type]
            dynamic_axes={name: {0: "rows"} for name in (*inputs, *outputs)}, opset_version=_OPSET, dynamo=False,
        )  # fmt: skip
    return file.getvalue()


def by_capture(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> bytes:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # in case that the exporter loads onnxruntime
    rows = torch.export.Dim("rows")
    with _quietly():
        program = torch.onnx.export(
            module, tuple(inputs.values()), input_names=list(inputs), output_names=outputs, opset_version=_OPSET,
            dynamic_shapes=[{0: rows}] * len(inputs), dynamo=True, external_data=False, verbose=False,
        )  # fmt: skip
    assert program
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.input, *model.graph.value_info, model.graph):
        del part.metadata_props[:]  # They quote the user's source, with its paths.
    return model.SerializeToString()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporters say much that a user cannot act on. What matters is checked afterwards."""
    muted = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(muted)
