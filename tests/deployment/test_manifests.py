"""The manifests, before a real API server. KUBERAY_CRDS names the folder of KubeRay's CRDs."""

import json
import os
import re
import shlex
import subprocess
from contextlib import ExitStack
from importlib.resources import files

import jsonschema
import pytest
import yaml
from typer.main import get_command

import rumorray
from benchmarks.nodes import ROOT, program
from rumorray.cli.app import app
from rumorray.engine.ray_serve import free_port
from tests.servers import eventually

RAY_VERSION = re.search(r"(?m)^ray==(.+)", (ROOT / "constraints.txt").read_text())[1]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    client, peer, secure = (free_port("127.0.0.1", 0) for _ in range(3))
    store = f"http://127.0.0.1:{client}"
    (folder / "tokens.csv").write_text("token-of-the-tests,admin,1,system:masters")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key", "2048"], check=True)
    servers = {
        "etcd": f"--listen-client-urls={store} --advertise-client-urls={store} "
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
        "kube-apiserver": f"--etcd-servers={store} --secure-port={secure} --cert-dir=. "
        "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none "
        "--token-auth-file=tokens.csv --service-account-key-file=key "
        "--service-account-signing-key-file=key --service-account-issuer=https://localhost "
        "--service-cluster-ip-range=10.0.0.0/24",
    }
    command = [program("kubectl"), f"--server=https://127.0.0.1:{secure}", "--cache-dir=cache"]
    command += ["--certificate-authority=apiserver.crt", "--token=token-of-the-tests"]
    environment = os.environ | {"KUBECONFIG": os.devnull}

    def run(arguments, documents=()):
        text = yaml.safe_dump_all(documents)
        options = {"capture_output": True, "text": True, "cwd": folder, "env": environment}
        return subprocess.run([*command, *shlex.split(arguments)], input=text, **options)

    with ExitStack() as stack:
        for name, options in servers.items():
            started = [program(name), *options.split()]
            server = subprocess.Popen(started, cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(server)
            stack.callback(server.kill)
        eventually(lambda: run("get --raw /readyz").returncode == 0, 90)
        assert run("create namespace rumorray").returncode == 0
        yield run


def refusal(kubectl, documents):
    done = kubectl("apply --server-side --dry-run=server --validate=strict -f -", documents)
    return done.stderr if done.returncode else None


def of_ray(documents):
    return [one for one in documents if one["apiVersion"] == "ray.io/v1"]


def clusters(documents):
    for spec in (one["spec"] for one in of_ray(documents)):
        yield spec.get("rayClusterSpec") or spec.get("rayClusterConfig") or spec


def pods(cluster):
    return [
        one["template"]["spec"] for one in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]
    ]


@pytest.mark.system
@pytest.mark.parametrize("name", ["base", "gpu"])
class TestRendered:
    def test_kubernetes_takes_its_own_kinds_and_rays_pods(self, kubectl, rendered, name):
        own = [one for one in rendered[name] if one not in of_ray(rendered[name])]
        template = {"apiVersion": "v1", "kind": "PodTemplate"}
        templates = [
            template | {"metadata": {"name": "pod"}, "template": {"spec": pod}}
            for cluster in clusters(rendered[name])
            for pod in pods(cluster)
        ]
        assert (len(own), len(templates)) == (5, 10)
        assert refusal(kubectl, own + templates) is None

    @pytest.mark.skipif("KUBERAY_CRDS" not in os.environ, reason="KUBERAY_CRDS is not set")
    def test_kuberays_crds_take_the_rest(self, kubectl, rendered, name):
        crds = shlex.quote(os.path.realpath(os.environ["KUBERAY_CRDS"]))
        assert kubectl(f"apply --server-side -f {crds}").returncode == 0
        assert kubectl("wait --for=condition=Established crd --all").returncode == 0
        resources = of_ray(rendered[name])
        assert refusal(kubectl, resources) is None
        misspelt = resources[0] | {"spec": resources[0]["spec"] | {"rayVerson": "2"}}
        assert "rayVerson" in refusal(kubectl, [misspelt])

    def test_every_cluster_has_a_token_and_this_version(self, rendered, name):
        for cluster in clusters(rendered[name]):
            assert (cluster["rayVersion"], cluster["authOptions"]) == (
                RAY_VERSION,
                {"mode": "token"},
            )
            [image] = {pod["containers"][0]["image"] for pod in pods(cluster)}
            assert image.removesuffix("-cuda").endswith(f":{rumorray.__version__}")
            [group] = cluster["workerGroupSpecs"]
            assert group["minReplicas"] <= group["replicas"] <= group["maxReplicas"]

    def test_a_jobs_head_knows_how_far_its_cluster_grows(self, rendered, name):
        for job in (one["spec"] for one in rendered[name] if one["kind"] == "RayJob"):
            head, worker = (pod["containers"][0] for pod in pods(job["rayClusterSpec"]))
            limits, [group] = (
                worker["resources"]["limits"],
                job["rayClusterSpec"]["workerGroupSpecs"],
            )
            gpus = f",GPU={limits['nvidia.com/gpu']}" if name == "gpu" else ""
            assert (
                head["env"][0]["value"] == f"nodes={group['maxReplicas']},CPU={limits['cpu']}{gpus}"
            )

            _, script, *options = shlex.split(job["entrypoint"])
            command = get_command(app).commands["tune" if "tune" in script else "train"]
            assert command.make_context("job", ["any", *options]).params["gpu"] == (name == "gpu")


def test_the_launchers_config_fits_rays_schema():
    config = yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())
    schema = json.loads((files("ray") / "autoscaler/ray-schema.json").read_text())
    jsonschema.validate(config, schema)
    worker = config["available_node_types"]["worker"]
    growth = (
        f"--env RUMORRAY_GROWS_TO=nodes={worker['max_workers']},CPU={worker['resources']['CPU']}"
    )
    assert growth in config["docker"]["run_options"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"max_worker": 1}, schema)


def test_the_image_copies_only_what_its_context_has():
    allowed = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    copies = re.findall(r"(?m)^COPY (.+) \S+$", (ROOT / "cluster/Dockerfile").read_text())
    assert sorted(" ".join(copies).split()) == sorted(allowed)
    assert all((ROOT / name).exists() for name in allowed)
