"""The manual and the notebooks, run as they are written."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import click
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


def test_getting_started(tmp_path):
    text = (ROOT / "docs/getting-started.md").read_text()
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        run(*(["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]), code, folder=tmp_path)
    made = ["fit/report.html", "evaluation/scores.csv", "predictions.csv", "intervals.csv", "drug01-1.pdf"]
    made += ["exposures/activities.csv", "extraction/matches.csv", "signatures/clusters.csv"]
    assert all((tmp_path / name).stat().st_size for name in made)


@pytest.mark.parametrize("notebook", sorted((ROOT / "examples").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(notebook, require, tmp_path):
    require(importlib.util.find_spec("nbclient"), "the notebooks need the dev extra")
    copy = tmp_path / notebook.name
    copy.write_bytes(notebook.read_bytes())
    run("jupyter", "execute", "--inplace", copy.name, folder=tmp_path)
    assert '"output_type": "stream"' in copy.read_text()


def test_the_reference_has_every_option_and_public_name():
    reference = (ROOT / "docs/reference.md").read_text()
    options = {
        option
        for name in COMMANDS
        for parameter in main.get_command(None, name).params
        if isinstance(parameter, click.Option)
        for option in parameter.opts
    }
    assert options == set(re.findall(r"--[a-z-]+[a-z]", reference)) - {"--help", "--version"}
    assert [name for name in cherdask.__all__ if not re.search(rf"`{name}\b", reference)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_help_loads_no_scientific_library(tmp_path):
    script = (
        "import sys; from cherdask.cli.main import main; main(['--help'], standalone_mode=False); "
        "print(sorted({'numpy', 'pandas', 'dask', 'numba'} & set(sys.modules)))"
    )
    assert run(sys.executable, "-c", script, folder=tmp_path).endswith("[]\n")
