"""Checkpoints: safetensors files whose metadata says what they hold. Reading one never runs code."""

import dataclasses
import functools
import hashlib
import json
import sys
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from sorry_env import AgentError, Rules, SorryError
from sorry_env.internal import MixedRules, as_rules_list, parse_json, read_rules, shown, write_atomically
from sorry_env.lowlevel import Array

SUFFIX = ".safetensors"
MAX_BYTES = 10**9
_KEY = "sorry"  # All metadata is one JSON text, because safetensors writes several keys in any order.

Tensors = dict[str, Array]


def check_name(path: Path) -> None:
    """A checkpoint with such a name could not be loaded, and might replace the model's own file."""
    if path.suffix.lower() in (".zip", ".py"):
        raise AgentError(f"a checkpoint cannot be a {path.suffix} file; call it {path.with_suffix(SUFFIX)}")


def write_tensors(path: Path, kind: str, header: dict[str, Any], tensors: Tensors, follow_links: bool = False) -> None:
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    text = json.dumps({"format": kind, "version": 1, **header, "sha256": digest(tensors)})
    write_atomically(path, safetensors.numpy.save(tensors, {_KEY: text}), follow_links=follow_links)


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], Tensors]:
    """The header and tensors of any of our safetensors formats, checked against their checksum."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise AgentError(f"{path} is larger than the limit of 1 GB")
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_KEY, "null")
            header = parse_json(text, str(path), kind, 1, AgentError)
            tensors = {name: np.array(file.get_tensor(name)) for name in file.keys()}  # noqa: SIM118 (no mapping)
    except OSError as error:
        raise AgentError(f"cannot read {path}: {error.strerror or error}") from None
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise AgentError(f"{path} is damaged, or is not a safetensors file: {error}") from None
    if header.get("sha256") != digest(tensors):
        raise AgentError(f"{path} is damaged: its contents do not match their checksum")
    return header, tensors


def digest(tensors: Tensors) -> str:
    result = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        result.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        result.update(np.ascontiguousarray(tensor).data)
    return result.hexdigest()


def _versions() -> dict[str, str]:
    torch = sys.modules.get("torch")
    return {"sorry-env": _own_version()} | ({"torch": str(torch.__version__)} if torch else {})


@functools.cache
def _own_version() -> str:
    return metadata.version("sorry-env")


class _Header(msgspec.Struct):
    rules: dict[str, Any]
    layout: str
    encoding_version: int
    architecture: dict[str, str]
    notes: dict[str, Any] = {}
    made_with: dict[str, str] = {}
    more_rules: list[dict[str, Any]] = []


@dataclass(frozen=True)
class Checkpoint:
    """`architecture` has the net's "name"; the tensors' shapes give its sizes. `notes` tell how it was made."""

    rules: Rules
    architecture: dict[str, str]
    tensors: Tensors
    notes: dict[str, Any] = field(default_factory=dict)
    made_with: dict[str, str] = field(default_factory=_versions)
    more_rules: tuple[Rules, ...] = ()  # that it was trained on too

    @property
    def all_rules(self) -> tuple[Rules, ...]:
        return self.rules, *self.more_rules

    def trained_on(self, rules: MixedRules) -> "Checkpoint":
        first, *more = dict.fromkeys(as_rules_list(rules))
        return dataclasses.replace(self, rules=first, more_rules=tuple(more))

    def write(self, path: Path, follow_links: bool = False) -> None:
        rules = self.rules
        header = msgspec.structs.asdict(
            _Header(
                rules.to_dict(), rules.layout.name, rules.version, self.architecture, self.notes, self.made_with,
                [each.to_dict() for each in self.more_rules],
            )
        )  # fmt: skip
        if not self.more_rules:
            del header["more_rules"]
        write_tensors(path, "sorry-checkpoint", header, self.tensors, follow_links)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        if path.suffix.lower() == ".zip":
            raise AgentError(f"{path} is a zip, which may run code; if you trust it, use sorry convert --trust")
        content, tensors = read_tensors(path, "sorry-checkpoint")
        try:
            header = msgspec.convert(content, _Header)
            if header.encoding_version != 0:
                raise SorryError(f"it is for encoding version {header.encoding_version}; this sorry-env has 0")
            rules, *more = as_rules_list([read_rules(each) for each in (header.rules, *header.more_rules)])
            if header.layout != rules.layout.name:
                raise SorryError(f"its rules do not have the layout {shown(header.layout)}")
            for name, tensor in tensors.items():
                if name.endswith("graph") and tensor.dtype == np.uint8:
                    continue
                if tensor.dtype not in (np.float16, np.float32) or not np.isfinite(tensor).all():
                    raise SorryError(f"{shown(name)} must hold finite 16- or 32-bit floats")
        except (msgspec.ValidationError, SorryError) as error:
            raise AgentError(f"{path} cannot be used: {error}") from None
        return cls(rules, header.architecture, tensors, header.notes, header.made_with, tuple(more))
