import gc
import os

import pytest

# A bad index in a kernel is silent otherwise. Set before numba is imported; subprocesses inherit it.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# This compiles a fifth sooner. `make test-slow` plays the golden games as users' code is compiled.
os.environ.setdefault("NUMBA_OPT", "1")
# Two test processes share two cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# onnxruntime would report to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# torch and numba leave millions of objects in the process, and each full collection walks them all.
gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def _no_real_tables(tmp_path_factory):
    os.environ["SORRY_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))
