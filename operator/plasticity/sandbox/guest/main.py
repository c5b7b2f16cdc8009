"""The guest's modes. Each imports only what it needs."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .server import Server

PORT_VARIABLE = "PLASTICITY_PORT"
HOST_VARIABLE = "PLASTICITY_HOST"
TOKEN_VARIABLE = "PLASTICITY_TOKEN_SHA256"
PORT = 7000

_PR_SET_DUMPABLE = 4
_KEYCTL = {"x86_64": 250, "aarch64": 219}
_KEYCTL_JOIN_SESSION_KEYRING = 1


def _seal() -> None:
    """Keeps the agent, which runs as the same user, out of this process's memory and descriptors."""
    import ctypes

    libc = ctypes.CDLL(None)
    if libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0):
        raise SystemExit("The guest could not make itself undumpable.")
    # No namespace hides the keyring of the user's login. A container's seccomp profile refuses the call.
    if keyctl := _KEYCTL.get(os.uname().machine):
        libc.syscall(keyctl, _KEYCTL_JOIN_SESSION_KEYRING, None)
    os.umask(0o022)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    os.close(nothing)


def _attached() -> None:
    from .server import Server
    from .wire import Channel

    engine = Channel(os.dup(0), output=os.dup(1))
    _seal()
    Server().serve(engine)
    os._exit(0)


def _attached_to_task() -> None:
    from .console import Console
    from .task_server import TaskServer

    engine = Console(os.dup(0), os.dup(1))
    _seal()
    server = TaskServer()
    server.serve(engine)
    while engine.has_newcomer:
        engine.has_newcomer = False
        server.serve(engine)
    os._exit(0)


def _listen() -> None:
    from .server import Server

    _admit_engines(Server())


def _listen_in_task() -> None:
    from .pod_task import PodTaskServer

    _admit_engines(PodTaskServer())


def _admit_engines(server: "Server") -> None:
    from .network import Door
    from .wire import Channel

    _seal()
    port = int(os.environ.get(PORT_VARIABLE, PORT))
    door = Door(os.environ.get(HOST_VARIABLE, ""), port, os.environ[TOKEN_VARIABLE])
    while True:
        with door.next_engine() as peer:
            server.serve(Channel(peer.fileno()))


def _take_inventory() -> None:
    from .handover import take_inventory

    take_inventory()


def _interpret() -> None:
    from .repl import Repl

    sys.path.pop()  # The guest's own folder.
    Repl().serve()


def main() -> None:
    modes = {"attached": _attached, "listen": _listen, "inventory": _take_inventory, "interpret": _interpret}
    modes |= {"task": _attached_to_task, "listen-in-task": _listen_in_task}
    if len(sys.argv) != 2 or sys.argv[1] not in modes:
        raise SystemExit(f"usage: {sys.argv[0]} {'|'.join(modes)}")
    os.closerange(4 if sys.argv[1] == "interpret" else 3, 1024)
    modes[sys.argv[1]]()
