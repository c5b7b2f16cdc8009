"""A core that other programs keep busy."""

import os
import subprocess
from contextlib import contextmanager


@contextmanager
def crowded_core():
    """Gives a command that takes six seconds there, most of them in the queue."""
    core = min(os.sched_getaffinity(0))
    spin = ["bash", "-c", "while ((SECONDS < 120)); do :; done"]
    rivals = [subprocess.Popen(spin, start_new_session=True) for _ in range(4)]
    code = f"import os, time\nos.sched_setaffinity(0, [{core}])\nend = time.time() + 6\n"
    try:
        for rival in rivals:
            os.sched_setaffinity(rival.pid, [core])
        yield f"python3 -c '{code}while time.time() < end: pass'"
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
