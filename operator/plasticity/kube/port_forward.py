"""A lasting way to a pod's port. kubectl exits when the pod resets a connection, as at a refused write."""

import re
import subprocess
import threading

from plasticity.store.interface import StoreUnavailable

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5
_FORWARDING = re.compile(r"Forwarding from 127\.0\.0\.1:(\d+)")


class PortForward:
    def __init__(self, namespace: str, pod: str, port: int) -> None:
        self._command = ["kubectl", "port-forward", "--namespace", namespace, "--address", "127.0.0.1"]
        self._pod, self._port = pod, port
        self._closed, self._changing = threading.Event(), threading.Lock()
        self._start("")
        assert self._process.stdout
        said = ""
        for said in self._process.stdout:
            if found := _FORWARDING.match(said):
                self.url = f"http://127.0.0.1:{found[1]}"
                threading.Thread(target=self._keep, args=(found[1],), daemon=True).start()
                return
        self.close()
        raise StoreUnavailable(f"kubectl could not reach the store's pod: {said.strip()}")

    def close(self) -> None:
        with self._changing:
            self._closed.set()
            self._process.terminate()
        self._process.wait()

    def _start(self, own_port: str) -> None:
        command = [*self._command, f"pod/{self._pod}", f"{own_port}:{self._port}"]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def _keep(self, own_port: str) -> None:
        """A view lasts days, so a pod that is gone or a login that has expired is tried ever more rarely."""
        pause = _FIRST_PAUSE_SECONDS
        while not self._closed.is_set():
            with self._process:
                for said in self._process.stdout or ():  # To the end, or it would stop at a full pipe.
                    if _FORWARDING.match(said):
                        pause = _FIRST_PAUSE_SECONDS
            self._closed.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            with self._changing:
                if not self._closed.is_set():
                    self._start(own_port)
