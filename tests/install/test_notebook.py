"""The example notebook runs, and shows what its text says."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.conftest import ROOT


@pytest.mark.slow
def test_the_notebook_goes_from_a_model_to_a_page(tmp_path):
    notebook = nbformat.read(ROOT / "examples/scikit-learn.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    audit, _, diagnosis, mitigation, decisions = (
        output for cell in notebook.cells for output in cell.get("outputs", [])
    )
    assert "verdict='unfair'" in audit.data["text/plain"]
    assert audit.data["text/html"].startswith("<div><iframe")
    assert "'symptoms'" in diagnosis.text
    assert "Recommended: none" not in mitigation.text
    assert decisions.data["text/plain"] == "[True, False]"
    assert "A change of thresholds is recommended" in (tmp_path / "proposal.html").read_text()
