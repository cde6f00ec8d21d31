"""A faster allocator for the training command. The library leaves its caller's process alone."""

import os
import platform
import sys

# XLA maps gigabytes of scratch memory anew for each step, and huge pages make that several times
# cheaper. Smaller buffers stay in the heap. Keeping the scratch there too (mmap_max=0) is faster
# still, but it fragments the heap, and memory use can double.
_TUNABLES = {"hugetlb": 1, "mmap_threshold": 2**25, "trim_threshold": 2**30, "arena_max": 1}
TUNED = ":".join(f"glibc.malloc.{name}={value}" for name, value in _TUNABLES.items())


def restart_with_tuned_allocator() -> None:
    """Replaces this process with the same command, as glibc reads its settings only at start."""
    if "GLIBC_TUNABLES" not in os.environ and platform.libc_ver()[0] == "glibc":
        command = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"GLIBC_TUNABLES": TUNED})
