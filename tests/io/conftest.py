import pytest

from cherdask import load


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Import files with these contents. Gives the screen, or the message if `code` says that it must fail."""
    monkeypatch.chdir(tmp_path)

    def run(
        *options,
        response="sample,d1,d2\na,1,2\nb,3,4\nc,5,6\n",
        x="sample,g1,g2\na,1,0\nb,2,1\nc,3,0\n",
        code=0,
        **others,
    ):
        for name, content in {"response": response, "x": x, **others}.items():
            if content is not None:
                (tmp_path / f"{name}.csv").write_text(content, encoding="utf-8")
                is_layer = name not in ("response", "samples", "drugs")
                options += ("--features", f"{name}={name}.csv") if is_layer else (f"--{name}", f"{name}.csv")
        outcome = cli("import", *options, "--out", "s.zarr", "--overwrite", code=code)
        if code:
            return outcome.stderr
        screen = load("s.zarr").compute()
        assert all(sentence in outcome.stderr for sentence in screen.attrs["record"])
        return screen

    return run
