"""The manifests on a real API server and Dask operator. No pod starts, so their commands run as processes."""

import importlib.util
import json
import re
import secrets
import shutil
from pathlib import Path

import pytest
from sandbox import until

MANIFESTS = Path(__file__).parents[2] / "deploy" / "kubernetes"


@pytest.fixture(scope="module")
def kubectl(sandbox, programs, require):
    programs("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl")
    operator = importlib.util.find_spec("dask_kubernetes")
    require(operator, "dask-kubernetes is not installed")

    def call(*args, **options):
        return sandbox.run("kubectl", "--cache-dir=cache", "--namespace=cherdask", *args, **options)

    start_api_server(sandbox, call)
    sandbox.start(
        *["kube-controller-manager", "--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"],
        "--controllers=deployment,replicaset,serviceaccount,garbagecollector,namespace",
    )
    call("create", "-f", Path(operator.origin).parent / "operator/deployment/helm/dask-kubernetes-operator/crds")
    call("wait", "--for=condition=Established", "crd", "--all")
    sandbox.start("kopf", "run", "-m", "dask_kubernetes.operator.controller", "--all-namespaces", "--standalone")
    call("apply", "--validate=strict", "-f", MANIFESTS / "base.yaml")
    until(lambda: not call("get", "serviceaccount", "default", code=None).returncode, "the service account")
    for name in ("cluster.yaml", "job.yaml"):
        assert not call("apply", "--validate=strict", "-f", MANIFESTS / name).stderr
    return call


def start_api_server(sandbox, kubectl):
    token = secrets.token_hex()
    (sandbox.folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    sandbox.run(
        *["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert"],
        *["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
    )
    sandbox.start("etcd", "--data-dir=etcd", "--unsafe-no-fsync")
    sandbox.await_port(2379)
    sandbox.start(
        *["kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--endpoint-reconciler-type=none"],
        *["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--service-cluster-ip-range=10.0.0.0/24"],
        *["--anonymous-auth=false", "--authorization-mode=RBAC", "--token-auth-file=tokens"],
        *["--tls-cert-file=cert", "--tls-private-key-file=key", "--service-account-issuer=test"],
        *["--service-account-key-file=key", "--service-account-signing-key-file=key"],
    )
    sandbox.env["KUBECONFIG"] = str(sandbox.folder / "kubeconfig")
    server = ["--server=https://127.0.0.1:6443", "--certificate-authority=cert", "--embed-certs"]
    kubectl("config", "set-cluster", "test", *server)
    kubectl("config", "set-credentials", "admin", f"--token={token}")
    kubectl("config", "set-context", "test", "--cluster=test", "--user=admin")
    kubectl("config", "use-context", "test")
    until(lambda: not kubectl("get", "--raw=/readyz", code=None).returncode, "the API server")


def objects(kubectl, kind, selector=""):
    return json.loads(kubectl("get", kind, f"--selector={selector}", "--output=json").stdout)["items"]


def pods_of(kubectl, cluster, count):
    """The namespace admits only pods that meet Kubernetes' "restricted" security standard."""
    selector = f"dask.org/cluster-name={cluster}"
    until(lambda: len(objects(kubectl, "pods", selector)) == count, f"{count} pods of {cluster}")
    return sorted(objects(kubectl, "pods", selector), key=lambda pod: pod["spec"]["containers"][0]["name"])


@pytest.mark.parametrize(("cluster", "runner"), [("cherdask", []), ("cherdask-fit", ["runner"])])
def test_the_operator_creates_limited_pods_and_a_private_service(kubectl, cluster, runner):
    expected = [*runner, "scheduler", *["worker"] * 4]
    containers = [pod["spec"]["containers"][0] for pod in pods_of(kubectl, cluster, len(expected))]
    assert [container["name"] for container in containers] == expected
    assert all(set(container["resources"]["limits"]) == {"cpu", "memory"} for container in containers)

    (service,) = objects(kubectl, "services", f"dask.org/cluster-name={cluster}")
    assert service["spec"]["type"] == "ClusterIP"
    selector = ",".join(f"{label}={value}" for label, value in service["spec"]["selector"].items())
    assert [pod["spec"]["containers"][0]["name"] for pod in objects(kubectl, "pods", selector)] == ["scheduler"]

    (policy,) = objects(kubectl, "networkpolicies")
    assert policy["spec"]["podSelector"] == {}
    assert all(peer["podSelector"] for rule in policy["spec"]["ingress"] for peer in rule["from"])
    (claim,) = objects(kubectl, "persistentvolumeclaims")
    for pod in objects(kubectl, "pods"):
        assert pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]


def test_the_pods_own_commands_complete_the_job(kubectl, sandbox, trial):
    runner, scheduler, worker, *_ = pods_of(kubectl, "cherdask-fit", 6)
    shutil.copytree(trial("fit").source, sandbox.folder / "screen.zarr")

    def start(pod):
        (container,) = pod["spec"]["containers"]
        env = {variable["name"]: variable["value"] for variable in container["env"]}
        env = {name: re.sub(r"//[^:]+\.svc\.cluster\.local", "//127.0.0.1", value) for name, value in env.items()}
        args = [re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], arg) for arg in container["args"]]
        return sandbox.start(*args, env=env | {"HOME": str(sandbox.folder)})

    job, _, _ = map(start, (runner, worker, scheduler))
    assert job.wait(300) == 0, job.log.read_text()
    trial("fit").check(sandbox.folder / "fit")
