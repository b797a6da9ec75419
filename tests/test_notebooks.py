import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_notebook_executes_and_produces_outputs(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # Use the notebook's inline backend.
    notebook = nbformat.read(path, as_version=4)
    had_outputs = [bool(cell.outputs) for cell in get_code_cells(notebook)]
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(notebook, timeout=600, resources=resources).execute()
    assert all(
        cell.outputs
        for cell, had_output in zip(get_code_cells(notebook), had_outputs, strict=True)
        if had_output
    )


def test_notebook_saved_outputs_are_clean(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = get_code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        text = output.get("text") or output.data.get("text/plain", "")
        assert not re.search(r"(?<![\w.])/(home|Users|root|tmp|work)/", text)
    assert path.stat().st_size < 500_000
