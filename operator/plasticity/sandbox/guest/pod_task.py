"""The guest in a pod of a user's image."""

from __future__ import annotations

import os
import signal
import time

from .fence import raise_fence
from .main import TOKEN_VARIABLE
from .memory_guard import MemoryGuard
from .processes import send_signal, status_fields
from .task_server import TaskServer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Frame, Message

_RESIDENT_PAGES = 21
_DYING_SECONDS = 0.1


class PodTaskServer(TaskServer):
    def _on_guard(self, request: Message, _: bytes) -> Frame:
        """On cgroup v2 the kernel would end the whole pod, where Docker's ends one process."""
        MemoryGuard(request["memory_bytes"], relieve=self._end_largest).start()
        return {"kind": "guarded", "fenced": raise_fence()}, b""

    def _end_largest(self) -> None:
        found = ((status_fields(pid), pid) for pid in self._processes.living())
        if sizes := [(int(fields[_RESIDENT_PAGES]), pid) for fields, pid in found if fields]:
            send_signal(max(sizes)[1], signal.SIGKILL)
        time.sleep(_DYING_SECONDS)

    def _on_describe(self, *_: object) -> Frame:
        """The kubelet gave this process the image's folder and variables, and some of its own."""
        foreign = ("KUBERNETES_", "HOSTNAME", "HOME", "LD_PRELOAD", TOKEN_VARIABLE)
        variables = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        login = {"user": f"{os.getuid()}:{os.getgid()}", "folder": os.getcwd(), "environment": variables}
        return {"kind": "described", "login": login}, b""
