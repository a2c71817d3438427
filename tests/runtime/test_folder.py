"""Whose a result folder is, and what survives when a run fails."""

import errno
import shutil
from pathlib import Path

import click
import pandas as pd
import pytest
import toy_graphs as toy

import cherdask
from cherdask import InputError
from cherdask.cli.running import run_into
from cherdask.io import folder
from cherdask.io.drafts import write_file
from cherdask.io.ownership import MARKS
from cherdask.io.results import check_table_target, write_table
from cherdask.report.folder import write_folder
from cherdask.simulate.catalogs import simulate_catalog


@pytest.fixture(scope="module")
def results():
    """Two results, of which the first has more tables."""
    catalog, _ = simulate_catalog(clusters=3, groups=8, samples_per_group=2)
    return [cherdask.signatures(catalog, tries=5, runs=5, scan=scan) for scan in (True, False)]


@pytest.fixture(autouse=True)
def brief_report(monkeypatch):
    monkeypatch.setattr("cherdask.report.folder.write_report", lambda _, path: write_file(b"a report", path))


def run(out, outcome, overwrite=False, inputs=()):
    def work():
        if isinstance(outcome, BaseException):
            raise outcome
        toy.answer()
        return outcome

    return run_into(str(out), work, inputs=inputs, workers=1, cluster=None, overwrite=overwrite)


def contents(out):
    files = [path for path in out.rglob("*") if path.is_file() and ".cherdask" not in str(path)]
    return {path.relative_to(out): path.read_bytes() for path in files}


def names(out):
    return {path.name for path in out.iterdir()} - {MARKS}


def test_the_reports_thread_shares_no_index_with_the_tables(tmp_path, results, monkeypatch):
    given = []
    monkeypatch.setattr("cherdask.report.folder.write_report", lambda result, _: given.append(result))
    write_folder(results[0], tmp_path)
    assert given[0].identical(results[0])
    assert not any(index._engine is results[0].indexes[name]._engine for name, index in given[0].indexes.items())


def test_an_interrupt_once_the_result_is_in_place_does_not_promise_to_carry_on(tmp_path, results, monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("cherdask.runtime.checkpoints._tidy", interrupt)
    with pytest.raises(SystemExit, match="130"):
        run(tmp_path, results[1])
    assert "The result is complete" in capsys.readouterr().err
    assert cherdask.load(tmp_path / "result.zarr").attrs["kind"] == "signatures"


def test_a_finished_result_is_refused_before_any_work_and_survives_bad_input(tmp_path, results):
    run(tmp_path, results[1])
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"finished result.*--overwrite"):
        run(tmp_path, AssertionError("The work began."))
    with pytest.raises(InputError, match="bad input"):
        run(tmp_path, InputError("bad input"), overwrite=True)
    assert contents(tmp_path) == before
    assert ".cherdask" not in names(tmp_path)


def test_bad_input_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="bad input"):
        run(tmp_path / "new" / "out", InputError("bad input"))
    assert not names(tmp_path)


def test_overwriting_removes_our_stale_tables_and_nothing_of_the_users(tmp_path, results):
    out = tmp_path / "out"
    out.mkdir()
    (out / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match=r"did not write, such as scores\.csv"):
        run(out, results[0])
    run(out, results[0], overwrite=True)
    first = names(out)
    run(out, results[1], overwrite=True)
    run(tmp_path / "fresh", results[1])
    assert first > names(out) == names(tmp_path / "fresh") | {"scores.csv"}
    assert (out / "scores.csv").read_text() == "mine"


@pytest.mark.parametrize("edited", [False, True])
def test_a_users_file_with_the_name_of_a_table_is_never_replaced(tmp_path, results, edited):
    if edited:
        run(tmp_path, results[1])
    (tmp_path / "groups.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"groups\.csv was not written by cherdask"):
        run(tmp_path, results[0], overwrite=True)
    assert contents(tmp_path) == before
    (tmp_path / "groups.csv").rename(tmp_path / "mine.csv")
    run(tmp_path, results[0], overwrite=True)


def test_an_input_is_never_replaced_or_written_into(tmp_path, results):
    out = tmp_path / "out"
    run(out, results[1])
    (tmp_path / "link").symlink_to(out / "signatures.tsv")
    before, store = contents(out), out / "result.zarr"
    for target, source in [(out, out), (out, store), (out, tmp_path / "link"), (store, store), (store / "a", store)]:
        with pytest.raises(InputError, match="one of the input"):
            run(target, AssertionError("The work began."), overwrite=True, inputs=[None, source])
    assert contents(out) == before


def test_a_folder_without_marks_can_be_overwritten_and_reported_on(tmp_path, results, cli):
    run(tmp_path, results[0])
    shutil.rmtree(tmp_path / MARKS)
    cli("report", tmp_path)
    run(tmp_path, results[1], overwrite=True)
    assert "scan.csv" not in names(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert "left alone" in cli("report", tmp_path, code=2).output


def test_tables_in_subfolders_are_replaced_among_the_users_files(tmp_path, results, monkeypatch):
    def run_with(*files):
        monkeypatch.setattr(
            "cherdask.io.results.tables", lambda _: {name: pd.DataFrame({"a": files}) for name in files}
        )
        run(tmp_path, results[1], overwrite=True)

    run_with("a/b/kept.txt", "a/c/stale.txt")
    (tmp_path / "a/b/mine.txt").write_text("mine")
    run_with("a/b/kept.txt")
    assert {path.name for path in (tmp_path / "a").rglob("*")} == {"b", "kept.txt", "mine.txt"}
    with pytest.raises(InputError, match=r"mine\.txt was not written"):
        run_with("a/b/mine.txt")


def test_a_table_of_another_command_outlives_the_result_beside_it(tmp_path, results):
    write_table(pd.DataFrame({"a": [1]}), tmp_path / "catalog.tsv")
    run(tmp_path, results[1], inputs=[tmp_path / "catalog.tsv"])
    run(tmp_path, results[1], overwrite=True)
    assert "catalog.tsv" in names(tmp_path)
    with pytest.raises(InputError, match="left alone"):
        check_table_target(tmp_path / "clusters.csv", overwrite=True)


def test_a_single_table_replaces_only_our_own(tmp_path):
    table = tmp_path / "table.csv"
    write_table(pd.DataFrame({"a": [1]}), table)
    check_table_target(table, overwrite=True)
    with pytest.raises(InputError, match="one of the input"):
        check_table_target(table, overwrite=True, inputs=[table])
    table.write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        check_table_target(table, overwrite=True)


@pytest.mark.parametrize("out", ["result.zarr/mine", "."])
def test_a_file_or_a_foreign_store_is_never_replaced(tmp_path, results, out):
    (tmp_path / "result.zarr").mkdir()
    (tmp_path / "result.zarr/mine").write_text("mine")
    with pytest.raises(InputError, match=r"is a file|not a cherdask store"):
        run(tmp_path / out, results[1], overwrite=True)
    assert contents(tmp_path) == {Path("result.zarr/mine"): b"mine"}


def test_a_fault_at_any_move_leaves_the_old_result_or_an_unfinished_one(tmp_path, results, monkeypatch):
    run(tmp_path / "fresh", results[1])
    move, moves_left = folder._move, 0

    def failing_move(*args):
        nonlocal moves_left
        moves_left -= 1
        if moves_left == -1:
            raise OSError(errno.ENOSPC, "No space left on device")
        move(*args)

    monkeypatch.setattr(folder, "_move", failing_move)
    for moment in (0, 1, 2, len(names(tmp_path / "fresh"))):
        out, moves_left = tmp_path / str(moment), -1
        run(out, results[0])
        old, moves_left = contents(out), moment
        with pytest.raises(click.ClickException, match=r"No space left.*carries on"):
            run(out, results[1], overwrite=True)
        assert contents(out) == old or "result.zarr" not in names(out)
        run(out, results[1], overwrite=True)
        assert names(out) == names(tmp_path / "fresh")
