"""Runs tutorial.md, and writes it with its outputs as tutorial.ipynb: make notebook"""

import tempfile
from pathlib import Path

import jupytext
import nbformat
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

SOURCE = Path(__file__).parents[1] / "tutorial.md"
NOTEBOOK = SOURCE.with_suffix(".ipynb")


def read():
    notebook = jupytext.read(SOURCE)
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    for number, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = f"cell-{number}", {}
    return nbformat.from_dict(notebook)


def run(notebook):
    """In an empty folder, with a kernel that opens no port."""
    with tempfile.TemporaryDirectory() as folder:
        kernel = AsyncKernelManager(transport="ipc", ip=f"{folder}/kernel")
        client = NotebookClient(notebook, kernel, timeout=900, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder, cleanup_kc=True)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # Warnings name this machine's files.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


if __name__ == "__main__":
    nbformat.write(run(read()), NOTEBOOK)
