"""The manual and the notebooks, run as they are written."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest

import cherdask
from cherdask.cli.main import COMMANDS, main

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(*command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


def test_getting_started(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, said = (ROOT / "docs/getting-started.md").read_text(), {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for program, *words in map(shlex.split, code.replace("\\\n", " ").splitlines()):
            assert program == "cherdask"
            said[words[0]] = cli(*words).output
    made = ["fit/report.html", "evaluation/scores.csv", "predictions.csv", "intervals.csv", "drug01-1.pdf"]
    made += ["exposures/activities.csv", "extraction/matches.csv", "signatures/clusters.csv"]
    assert all(Path(name).stat().st_size for name in made)
    assert "of the 48 planted terms" in said["demo"] and "adjusted Rand index is 1.00" in said["demo"]
    assert pd.read_csv("replication/replication.csv")["unshared_status"].eq("replicated").mean() > 0.5  # 5% by chance
    predicted, observed = (pd.read_csv(path, index_col=0) for path in ("predictions.csv", "demo/data/response.csv"))
    assert predicted.corrwith(observed).min() > 0.5
    for folder in ("demo/fit", "fit"):
        terms = pd.read_csv(f"{folder}/terms.csv")
        assert list(terms)[:7] == ["drug", "layer", "feature", "context", "coefficient", "frequency", "q_value"]
        assert len(terms.merge(pd.read_csv("demo/data/truth.csv"), on=["drug", "layer", "feature"])) >= 40
    assert "already exists" in cli("predict", "fit", "new.zarr", "--out", "demo/data/response.csv", code=2).output
    assert "holds no responses" in cli("fit", "new.zarr", "--out", "again", code=2).output


def test_notebooks_run_and_show_their_figures(require, tmp_path):
    """In one kernel, which is emptied between them, since starting one takes longer than most of them."""
    require(importlib.util.find_spec("nbclient"), "the notebooks need the dev extra")
    import nbformat

    joined = nbformat.v4.new_notebook()
    for path in sorted((ROOT / "examples").glob("*.ipynb")):
        joined.cells += [*nbformat.read(path, 4).cells, nbformat.v4.new_code_cell("%reset -sf")]
    for number, cell in enumerate(joined.cells):
        cell.id = str(number)
    nbformat.write(joined, tmp_path / "all.ipynb")
    run("jupyter", "execute", "--inplace", "all.ipynb", folder=tmp_path)
    for cell in nbformat.read(tmp_path / "all.ipynb", 4).cells:
        if cell.cell_type == "code":
            assert ("cherdask.plot." in cell.source) == any(
                "image/png" in each.get("data", {}) for each in cell.outputs
            )
            assert not [each.text for each in cell.outputs if "Warning" in each.get("text", "")]


def test_the_reference_has_every_option_and_public_name():
    reference = (ROOT / "docs/reference.md").read_text()
    options = {
        option
        for name in COMMANDS
        for parameter in main.get_command(None, name).params
        if isinstance(parameter, click.Option)
        for option in parameter.opts
    }
    assert options == set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", reference)) - {"--help", "--version"}
    assert [name for name in cherdask.__all__ if not re.search(rf"`{name}\b", reference)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(page):
    for name, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings]


def test_help_loads_no_scientific_library(tmp_path):
    script = (
        "import sys; from cherdask.cli.main import main; main(['--help'], standalone_mode=False); "
        "print(sorted({'numpy', 'pandas', 'dask', 'numba'} & set(sys.modules)))"
    )
    assert run(sys.executable, "-c", script, folder=tmp_path).endswith("[]\n")
