import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
NOT_STORED = {"sorry-env", "sorry-solution"}  # the package's name, and a cache that is made anew when it does not fit


def test_every_format_has_a_golden_file_with_a_version():
    sources = "".join(path.read_text("utf-8") for top in ("sorry_env", "agents") for path in (ROOT / top).rglob("*.py"))
    stored = b"".join(path.read_bytes() for path in (ROOT / "tests" / "golden").rglob("*.*"))
    # safetensors files escape the quotes of their metadata.
    golden = re.findall(r'"format": ?"([\w-]+)",\s*"version": ?\d', stored.decode("latin-1").replace('\\"', '"'))
    assert set(re.findall(r'"(sorry-[a-z-]+)"', sources)) - NOT_STORED == set(golden)
