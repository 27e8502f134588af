import os
import shutil
import subprocess

import pytest


@pytest.fixture
def ffmpeg(tmp_path):
    """Runs ffmpeg in the test's folder. CI installs every tool, so there a missing one is a failure."""
    if not shutil.which("ffmpeg"):
        stop = pytest.fail if os.environ.get("REFHALIDE_REQUIRE_TOOLS") else pytest.skip
        stop("ffmpeg is not on PATH. On Debian, run `make ffmpeg-tools`.")
    return lambda words: subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", *words.split()], cwd=tmp_path, check=True, timeout=60
    )
