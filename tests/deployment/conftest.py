import subprocess

import pytest
import yaml

from benchmarks.nodes import ROOT, program


@pytest.fixture(scope="session")
def rendered():
    """What kustomize makes of the base and of the overlay."""
    return {
        name: list(yaml.safe_load_all(subprocess.check_output([*command, ROOT / "k8s" / name])))
        for command in [[program("kubectl"), "kustomize"]]
        for name in ("base", "gpu")
    }
