"""Weights & Biases gets a run's curves. It is offline, sends no error reports, and runs only under loopback_only.sh."""

import json
import re
import socket
import struct
from pathlib import Path

import pytest

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.skip("wandb is imported only in a network namespace that has just loopback", allow_module_level=True)

from support import ROOT

BLOCK, HEADER = 32768, 7


def records_in(file):
    """wandb keeps a LevelDB log: blocks of chunks, each with a checksum, a length and whether it ends its record."""
    content, at, record = file.read_bytes(), HEADER, b""
    while at < len(content):
        if (left := -at % BLOCK) < HEADER:
            at += left
        _, length, kind = struct.unpack_from("<IHB", content, at)
        at += HEADER + length
        record += content[at - length : at]
        if kind in (1, 4):  # whole, or the last part
            yield record
            record = b""


def logged_in(file):
    """By name, the values that an offline run has kept to upload."""
    from wandb.proto.wandb_internal_pb2 import Record

    values = {}
    for record in records_in(file):
        for item in Record.FromString(record).history.item:
            values.setdefault(item.key or "/".join(item.nested_key), []).append(json.loads(item.value_json))
    return values


def test_the_manuals_lines_give_wandb_the_curves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for folder in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{folder}_DIR", str(tmp_path / folder))
    names = {}
    exec(re.search(r"```py\n(import .*wandb.*?)```", (ROOT / "docs" / "training.md").read_text(), re.DOTALL)[1], names)
    names["wandb"].teardown()
    (file,) = Path("wandb").glob("offline-run-*/*.wandb")
    logged, rows = logged_in(file), names["run"].progress
    assert logged["approx_kl"] == pytest.approx([row["approx_kl"] for row in rows], rel=1e-4)
    assert logged["win_rate"] == pytest.approx([row["win_rate"] for row in rows if row["win_rate"] >= 0])
    assert logged["rollout/ep_rew_mean"]
