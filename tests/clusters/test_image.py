"""The Containerfile, built on a minimal Debian that is made from the machine's own package sources."""

import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture
def buildah(tmp_path, programs, root):
    programs("buildah", "mmdebstrap")
    tmp_path.chmod(0o755)
    storage = ["--root", tmp_path / "images", "--runroot", tmp_path / "state", "--storage-driver", "overlay"]
    yield lambda *args: run("buildah", *storage, *args)
    run("buildah", *storage, "rm", "--all")
    run("buildah", *storage, "rmi", "--all", "--force")


def test_the_image_builds_and_runs_the_demo_without_root(buildah, tmp_path):
    sources = list(Path("/etc/apt").glob("sources.list.d/debian.sources")) or ["/etc/apt/sources.list"]
    run(
        "mmdebstrap",
        "--variant=essential",
        "--include=python3-venv,passwd,libstdc++6",
        "",
        tmp_path / "base.tar",
        *sources,
    )
    base = buildah("from", "scratch")
    buildah("add", base, tmp_path / "base.tar", "/")
    buildah("commit", "--rm", base, "base")

    # The base has no certificates of its own, and compiling every module would double the build's time.
    (tmp_path / "pip.conf").write_text("[install]\ncompile = no\n")
    mounts = ["--volume=/etc/ssl/certs:/etc/ssl/certs:ro", f"--volume={tmp_path}/pip.conf:/etc/pip.conf:ro"]
    recipe = ["--file", SOURCE / "deploy/Containerfile", "--build-arg=BASE=base", "--tag=cherdask", SOURCE]
    buildah("bud", "--pull-never", "--isolation=chroot", *mounts, *recipe)

    container = buildah("from", "--pull-never", "cherdask")
    inside = ["run", "--isolation=chroot", container, "--"]
    assert buildah(*inside, "id", "-u") == "1000"
    assert "--nthreads" in buildah(*inside, "dask", "worker", "--help")
    buildah(*inside, "cherdask", "demo", "--out", "demo")
    assert len(buildah(*inside, "find", "demo", "-name", "report.html").splitlines()) == 4
