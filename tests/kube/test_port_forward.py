"""A script stands in for kubectl. The cluster's own tests use the real one."""

import os
import threading
from contextlib import closing

from plasticity.kube.port_forward import PortForward
from tests.support.lab import wait_until

# It forwards and dies at its first and tenth starts, finds no pod between them, and lasts at its eleventh.
KUBECTL = """#!/bin/sh
for port; do :; done
echo "$port" >> "$0.log"
case $(($(wc -l < "$0.log"))) in
  1 | 10) echo "Forwarding from 127.0.0.1:4321 -> 9000"; echo "error: lost connection to pod" ;;
  11) exec sleep 600 ;;
  *) echo "Error from server (NotFound)" ;;
esac
exit 1
"""


def test_a_dead_forward_returns_on_its_port_and_a_missing_pod_is_tried_ever_more_rarely(
    tmp_path, monkeypatch
):
    pauses, keep, log = [], PortForward._keep, tmp_path / "kubectl.log"

    def keep_without_waiting(self, port):
        self._closed.wait = pauses.append
        keep(self, port)
        ended.set()

    (tmp_path / "kubectl").write_text(KUBECTL)
    (tmp_path / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setattr(PortForward, "_keep", keep_without_waiting)
    ended = threading.Event()
    with closing(PortForward("lab", "store-0", 9000)) as forward:
        wait_until(lambda: len(log.read_text().split()) == 11)
        assert forward.url == "http://127.0.0.1:4321"
        assert pauses == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 5, 5, 5, 0.1]
    assert ended.wait(60)
    assert log.read_text().split() == [":9000", *["4321:9000"] * 10]
