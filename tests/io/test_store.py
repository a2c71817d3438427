import json
import uuid

import numpy as np
import pytest
import xarray as xr

from cherdask import InputError
from cherdask.io import store
from cherdask.io.store import load, save
from cherdask.schema import blocks
from cherdask.schema.inputs import SCREEN, annotations


def screen(value=0.0, features=3):
    arrays = {
        "sample": ["697", "NA", "é"],
        "drug": [],
        "annotation": ["tissue"],
        "layer": ["expression"] * features,
        "feature_name": [f"g{i}" for i in range(features)],
        "response": np.empty((3, 0)),
        "features": np.full((3, features), value),
        "annotations": [[""], [""], [""]],
    }
    return SCREEN.build(arrays, record=["a sentence"], nested={"a": [1, None]})


@pytest.fixture(params=["folder", "url"])
def path(request, tmp_path):
    return tmp_path / "new" / "s.zarr" if request.param == "folder" else f"memory://{uuid.uuid4()}/s.zarr"


def test_a_store_reads_back_the_same(path):
    dataset = screen(np.nan).assign(flag=("sample", [True, False, True]), seed=3)
    save(dataset, path)
    loaded = load(path)
    xr.testing.assert_identical(loaded, dataset)
    assert loaded["layer"].dtype == object


def test_a_store_is_replaced_only_on_request(path):
    save(screen(1).assign(former=1), path)
    with pytest.raises(InputError, match="--overwrite"):
        save(screen(2), path)
    save(screen(2), path, overwrite=True)
    xr.testing.assert_identical(load(path), screen(2))


def test_xarray_opens_a_store_of_several_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 8)
    save(screen(2, features=2000), tmp_path / "s.zarr")
    features = xr.open_zarr(tmp_path / "s.zarr", consolidated=False)["features"]
    assert features.data.npartitions > 1
    assert (features == 2).all()


@pytest.mark.parametrize("target", ["", "thesis.txt"])
def test_what_is_not_a_store_is_never_replaced(tmp_path, target):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(InputError, match="not a cherdask store"):
        save(screen(), tmp_path / target, overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "years of work"


def test_a_failed_write_leaves_the_former_store_and_nothing_else(tmp_path, monkeypatch):
    save(screen(1), tmp_path / "s.zarr")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(store, "_write_blocks", full_disk)
    for name in ("s.zarr", "other.zarr"):
        with pytest.raises(InputError, match="No space left"):
            save(screen(2), tmp_path / name, overwrite=True)
    assert [each.name for each in tmp_path.iterdir()] == ["s.zarr"]
    xr.testing.assert_identical(load(tmp_path / "s.zarr"), screen(1))


@pytest.mark.parametrize("file", ["features/c/0/0", "sample/c/0", "tissue/c/0", "layer/zarr.json", "zarr.json"])
@pytest.mark.parametrize("damage", ["delete", "truncate", "empty", "flip"])
def test_damage_is_an_error(tmp_path, file, damage):
    save(screen(), tmp_path / "s.zarr")
    victim = tmp_path / "s.zarr" / file
    content = victim.read_bytes()
    if damage == "delete":
        victim.unlink()
    else:
        flipped = bytes([content[0] ^ 1]) + content[1:]
        victim.write_bytes({"truncate": content[:-5], "empty": b"", "flip": flipped}[damage])
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "s.zarr").compute()


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 99}, "format 99"), ({"cherdask_contents": {}}, "incomplete")]
)
def test_other_formats_and_unfinished_stores_are_refused(tmp_path, change, message):
    save(screen(), tmp_path / "s.zarr")
    metadata = json.loads((tmp_path / "s.zarr/zarr.json").read_text())
    metadata["attributes"] |= change
    (tmp_path / "s.zarr/zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "s.zarr")


def test_a_url_that_reads_as_a_pattern_cannot_delete_its_neighbour():
    bucket = f"memory://{uuid.uuid4()}"
    save(screen(1.0), f"{bucket}/run1.zarr")
    for _ in range(2):
        with pytest.raises(InputError, match="choose a name without"):
            save(screen(), f"{bucket}/run[1].zarr", overwrite=True)
    assert (load(f"{bucket}/run1.zarr")["features"] == 1).all()


def test_features_are_read_when_used_and_a_change_since_opening_is_an_error(tmp_path):
    save(screen(1), tmp_path / "s.zarr")
    opened = load(tmp_path / "s.zarr")
    assert opened["features"].chunks
    save(opened.assign(features=opened["features"] + 1), tmp_path / "s.zarr", overwrite=True)
    assert (load(tmp_path / "s.zarr")["features"] == 2).all()
    with pytest.raises(InputError, match="changed since it was opened"):
        opened.compute()


def test_a_screen_answers_to_names_and_survives_netcdf(tmp_path):
    columns = ["tissue", "Tissue", "drug", "a/b", "..", "size (µm)"]
    arrays = {
        "sample": ["a", "b", "c"],
        "drug": ["d"],
        "targets": ["BRAF; RAF1"],
        "layer": ["expression", "expression", "mutation"],
        "feature_name": ["BRAF", "chr1:5", "BRAF"],
        "response": [[1], [2], [6]],
        "features": np.arange(9).reshape(3, 3),
        "annotation": columns,
        "annotations": [[f"{level}{number}" for number in range(6)] for level in "xxy"],
    }
    save(SCREEN.build(arrays, record=["one"], censored={"bound": {"d": 2}}), tmp_path / "s.zarr")
    opened = load(tmp_path / "s.zarr")
    assert opened.sel(feature="BRAF")["layer"].values.tolist() == ["expression", "mutation"]
    assert opened.sel(feature="mutation:BRAF")["features"].values.tolist() == [2, 5, 8]
    assert opened.sortby("feature", ascending=False).sel(feature=["chr1:5"])["features"].values[0] == 1
    assert opened.groupby("tissue").mean()["response"].values.ravel().tolist() == [1.5, 6]
    assert annotations(opened)[columns].to_numpy().tolist() == arrays["annotations"]
    assert annotations(SCREEN.check(opened.sel(sample="c", drug="d")))["a/b"].tolist() == ["y3"]
    opened.sortby("sample").to_netcdf(tmp_path / "s.nc")
    back = SCREEN.check(xr.load_dataset(tmp_path / "s.nc"))
    assert back.attrs == opened.attrs
    assert (back["features"] == opened["features"]).all()


def test_a_file_that_a_user_put_in_a_store_is_not_lost(tmp_path):
    save(screen(), path := tmp_path / "screen.zarr")
    (path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"holds notes\.txt"):
        save(screen(), path, overwrite=True)
    assert (path / "notes.txt").read_text() == "mine"
