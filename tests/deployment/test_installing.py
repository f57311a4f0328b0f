"""The package outside its checkout. Its dependencies are those that are installed already."""

import json
import subprocess
import sys
import sysconfig
import urllib.request
import venv
import zipfile

import pytest

from benchmarks.nodes import ROOT

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, check=True, cwd=ROOT)
    [built] = folder.iterdir()
    return built


def test_the_wheel_holds_every_file_of_the_package(wheel):
    found = (path for path in (ROOT / "rumorray").rglob("*") if path.is_file())
    wanted = {path.relative_to(ROOT).as_posix() for path in found if path.suffix != ".pyc"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("rumorray/")} == wanted


def test_the_installed_wheel_runs_the_demo_and_serves_it(wheel, tmp_path):
    venv.create(tmp_path / "venv")
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    # Python reads no .pth file in a folder that one names, so the checkout stays out of reach.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/rumorray"
    install = [python, "-m", "pip", "install", "--quiet", "--no-deps", "--ignore-installed", wheel]
    subprocess.run(install, check=True, cwd=tmp_path)
    where = [python, "-c", "import rumorray; print(rumorray.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(packages))

    demo = subprocess.check_output([command, "demo", "--out", "run", "--json"], cwd=tmp_path)
    assert json.loads(demo)["test"]["accuracy"] > 0.8
    serve = [command, "serve", "run", "--port", "0", "--json"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, cwd=tmp_path) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            assert b"rumorray" in get(f"{url}/").read()
            assert json.load(get(f"{url}/v1/predict", b'{"text": "x"}'))["model"] == "idmo-sa"
        finally:
            server.terminate()
