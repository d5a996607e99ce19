"""What a release saw its own files do. Each folder of files has that in its `expected.json`."""

import json
import math
import os
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent


def plain(value):
    """As JSON gives it back."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else str(value)
    return Path(value).as_posix() if isinstance(value, os.PathLike) else value


def write_record(folder, record):
    lines = (f" {json.dumps(name)}: {json.dumps(plain(value))}" for name, value in record.items())
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read_record(folder):
    return json.loads((folder / "expected.json").read_text())


def folders_of(part):
    return sorted(path.parent for path in HERE.glob(f"*/{part}/expected.json"))


def each_in(part):
    """Runs a test with the `folder`, `name` and `expected` record of all that any release stored in this part."""
    cases = [
        pytest.param(folder, name, expected, id=f"{folder.parent.name}-{name}")
        for folder in folders_of(part)
        for name, expected in read_record(folder).items()
    ]
    return pytest.mark.parametrize(("folder", "name", "expected"), cases)


def differences(found, expected, tolerance=1e-4, where=""):
    """A dict may have gained keys since, and another processor rounds differently."""
    found = found if where else plain(found)
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() <= found.keys():
        keys = expected
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        keys = range(len(expected))
    else:
        wanted = pytest.approx(expected, rel=tolerance, abs=tolerance) if isinstance(expected, float) else expected
        return [] if found == wanted else [f"{where}: {found!r}, but it was {expected!r}"]
    return [each for key in keys for each in differences(found[key], expected[key], tolerance, f"{where}/{key}")]
