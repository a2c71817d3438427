"""Both methods from and to a real S3-compatible server."""

import json
import secrets

import pytest
from sandbox import stop


@pytest.fixture(scope="module")
def s3(sandbox, programs):
    """Evaluates an expression on `fs`, the server's file system, inside the sandbox."""
    programs("weed")
    keys = {"accessKey": "test", "secretKey": secrets.token_hex()}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (sandbox.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    sandbox.env |= {
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
        "AWS_EC2_METADATA_DISABLED": "true",
        "HOME": str(sandbox.folder),
    }
    sandbox.start(
        *["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"],
        *["-master.volumeSizeLimitMB=16", "-volume.max=20", "-s3", "-s3.config=s3.json"],
    )
    sandbox.await_port(8333)

    def evaluate(expression):
        code = f"import json, time, s3fs; fs = s3fs.S3FileSystem(); print(json.dumps({expression}))"
        return json.loads(sandbox.run("python", "-c", code).stdout)

    evaluate("fs.mkdir('lab')")
    return evaluate


def test_fit_resumes_in_a_bucket_after_its_driver_is_killed(s3, sandbox, trial):
    fit = trial("fit")
    s3(f"fs.put({str(fit.source)!r}, 'lab/screen.zarr', recursive=True)")
    command = fit.command("s3://lab/fit", "--workers", "1", source="s3://lab/screen.zarr")
    process = sandbox.start(*command)
    look = "time.sleep(0.1) or fs.invalidate_cache() or fs.find('lab/fit/.cherdask/batches')"
    assert s3(f"any({look} for _ in range(900))")
    stop(process)
    assert "resuming" in sandbox.run(*command).stderr
    s3("fs.get('lab/fit', 'fit', recursive=True)")
    fit.check(sandbox.folder / "fit")
    assert "finished result" in sandbox.run(*command, code=2).stderr


def test_signatures_on_worker_processes_replace_a_result_in_a_bucket(s3, sandbox, trial):
    signatures = trial("signatures")
    s3(f"fs.put({str(signatures.source)!r}, 'lab/catalog.tsv')")
    s3(f"fs.put({str(trial('fit').expected)!r}, 'lab/out', recursive=True)")
    options = ["--cluster", "local", "--workers", "1", "--overwrite"]
    sandbox.run(*signatures.command("s3://lab/out", *options, source="s3://lab/catalog.tsv"))
    s3("fs.get('lab/out', 'out', recursive=True)")
    signatures.check(sandbox.folder / "out")


def test_a_mistyped_key_is_a_clear_error(s3, sandbox, trial):
    command = trial("signatures").command("s3://lab/new")
    done = sandbox.run(*command, env={"AWS_SECRET_ACCESS_KEY": "wrong"}, code=2)
    assert "s3://lab/new" in done.stderr
    assert "Traceback" not in done.stderr
    assert not s3("fs.find('lab/new')")
