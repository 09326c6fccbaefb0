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


def test_vulkan_serves_if_cuda_cannot_be_installed(find, tmp_path):
    installer = f'case "$*" in *cuda*) exit 1 ;; esac\n{INSTALLER}'
    assert find(has_nvidia=True, installer=installer) == tmp_path / "build-ggml"
