"""With a release installed, `cd tests && python -m released.make COMMIT` stores its files in a new folder of that name.

It needs Linux, OpenSpiel, TorchRL and JAX. Give it the variables of tests/conftest.py,
so that it computes as the tests do.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

from released import journals, libraries, models, objects, pickles, runs, tables
from released.records import write_record


def store_release(folder):
    folder.mkdir()
    write_record(folder, {"objects": objects.store_objects(folder), "model": objects.store_model(folder)})
    for part in (models, runs, pickles, libraries, journals, tables):  # Runs and pickles need the models.
        name = part.__name__.removeprefix("released.")
        (folder / name).mkdir()
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            write_record(folder / name, part.store(folder / name))


if __name__ == "__main__":
    store_release(Path(__file__).parent.absolute() / sys.argv[1])
