"""Following a page of the manual as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def save_files(page, folder):
    """A block that starts with a file's name is that file."""
    for block in blocks(page, "python|yaml"):
        if name := re.match(r"# (\w+\.(?:py|yaml))\n", block):
            (folder / name[1]).write_text(block)


def run_commands(page, folder):
    script = 'python() { "$PYTHON" "$@"; }; hprofile() { python -m hprofile "$@"; }\n' + "".join(blocks(page, "sh"))
    environment = os.environ | {"PYTHON": sys.executable, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stdout


def follow(page, folder):
    """Save the page's files, run its commands, and give what they print."""
    save_files(page, folder)
    return run_commands(page, folder)
