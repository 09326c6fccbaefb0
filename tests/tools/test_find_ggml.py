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