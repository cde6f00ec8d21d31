"""Which code and which processor made a result."""

import contextlib
import functools
import importlib.metadata
import json
import os
import platform
import re
import subprocess
from pathlib import Path

_CHECKOUT = Path(__file__).parent.parent


@functools.cache
def commit() -> str | None:
    """Of the checkout, with "-dirty" if it has changes, or of the git URL that was installed."""
    if (_CHECKOUT / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            found = subprocess.run(describe, cwd=_CHECKOUT, capture_output=True, check=True)
            return found.stdout.decode().strip()
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        origin = importlib.metadata.distribution("mixcct-jax").read_text("direct_url.json")
        return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
    return None


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    family = f" (family {fields['cpu family']})" if "cpu family" in fields else ""
    return f"{fields.get('model name', platform.machine())}{family}, {os.cpu_count()} cores"
