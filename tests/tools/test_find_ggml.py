"""scripts/find-ggml, on a machine whose card and package manager are stand-ins."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "find-ggml"
# It notes its arguments and makes the folder.
INSTALLER = """echo "$@" >installed
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/conda-meta" && touch "$2/conda-meta/a.json"
"""

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64")
    or any(Path("/usr").glob("lib*/cmake/ggml"))
    or any(Path("/usr").glob("*/*/cmake/ggml")),
    reason="it needs an x86-64 Linux without a ggml of its own",
)


def install_ggml(prefix, back_end, version="0.12.0"):
    (prefix / "lib/cmake/ggml").mkdir(parents=True)
    (prefix / "lib/cmake/ggml/ggml-version.cmake").write_text(f'set(PACKAGE_VERSION "{version}")\n')
    (prefix / f"lib/libggml-{back_end}.so").touch()
    return prefix


@pytest.fixture
def find(tmp_path):
    def run(*prefixes, has_nvidia=False, installer=INSTALLER):
        for name, code in {"nvidia-smi": f"exit {int(not has_nvidia)}", "micromamba": installer}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{code}\n")
            (tmp_path / name).chmod(0o755)
        env = {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "HOME": str(tmp_path),
            "CMAKE_PREFIX_PATH": ":".join(map(str, prefixes)),
            "FOVEA_SKIP_PACKAGES": "1",
        }
        done = subprocess.run([SCRIPT], cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
        return Path(done.stdout.strip())

    return run


def test_the_back_end_suits_the_card(find, tmp_path):
    cuda, vulkan = install_ggml(tmp_path / "a", "cuda", "1.0.0"), install_ggml(tmp_path / "b", "vulkan")
    assert find(vulkan, cuda, has_nvidia=True) == cuda
    assert find(cuda, vulkan) == vulkan
    assert find(vulkan, has_nvidia=True) == vulkan
    assert not (tmp_path / "installed").exists()


@pytest.mark.parametrize(
    ("has_nvidia", "folder", "build"),
    [(False, "build-ggml", "=cpu_mkl"), (True, "build-ggml-cuda", " cuda12")],
)
def test_one_is_installed_if_none_suits(find, tmp_path, has_nvidia, folder, build):
    unsuited = install_ggml(tmp_path / "old", "vulkan", "0.9.4"), install_ggml(tmp_path / "plain", "cpu")
    assert find(*unsuited, has_nvidia=has_nvidia) == tmp_path / folder
    assert build in (tmp_path / "installed").read_text()


def test_vulkan_serves_if_cuda_cannot_be_installed(find, tmp_path):
    installer = f'case "$*" in *" cuda12"*) exit 1 ;; esac\n{INSTALLER}'
    assert find(has_nvidia=True, installer=installer) == tmp_path / "build-ggml"
