import pytest

from cherdask.io import store


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Import files with these contents. Gives the screen, or the message if `code` says that it must fail.

    The screen is taken as the command saves it: stores have their own tests, and are slow to write.
    """
    monkeypatch.chdir(tmp_path)
    saved = []
    monkeypatch.setattr(store, "save", lambda screen, *_, **__: saved.append(screen))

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
        outcome = cli("import", *options, "--out", "s.zarr", code=code)
        assert len(saved) == (not code)
        if code:
            return outcome.stderr
        assert all(sentence in outcome.stderr for sentence in saved[0].attrs["record"])
        return saved.pop()

    return run
