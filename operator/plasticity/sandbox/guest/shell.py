"""The `bash` tool."""

import os

from .call import Call, output_pipe
from .snapshots import Snapshots

_ARGUMENT_BYTES = 100_000  # Linux takes 128 KiB in one argument.
_JOIN_ARGUMENTS = b"IFS=; eval \"IFS=\\$' \\\\t\\\\n'; set --; $*\""


def _arguments(command: bytes) -> list[bytes]:
    if len(command) <= _ARGUMENT_BYTES:
        return [b"/usr/bin/bash", b"-c", b"--", command, b"bash"]
    pieces = [command[at : at + _ARGUMENT_BYTES] for at in range(0, len(command), _ARGUMENT_BYTES)]
    return [b"/usr/bin/bash", b"-c", _JOIN_ARGUMENTS, b"bash", *pieces]


def _is_interrupted(call: Call, snapshots: Snapshots) -> bool:
    """Acts on all that the engine has said since the call began."""
    while frame := call.engine.take():
        if frame[0]["kind"] == "interrupt":
            call.note = "interrupted"
            return True
        if frame[0]["kind"] == "snapshot":
            changes, data = snapshots.take()
            call.engine.send({"kind": "snapshot", "changes": changes}, data)
        elif call.ports:
            call.ports.hear(*frame)
    return False


def run_bash(call: Call, command: str, keep: int | None, ports: list[int], snapshots: Snapshots) -> None:
    """Runs the command, then ends every process but `keep`."""
    reading, writing = output_pipe()
    try:
        if ports:
            from .ports import Ports

            call.ports = Ports(call.engine, ports)
        try:
            pid = call.processes.spawn(_arguments(command.encode(errors="replace")), writing)
        except (OSError, ValueError) as error:
            call.note = f"Bash could not run this command: {error}"
            return
        while (status := call.processes.status(pid)) is None and not call.has_used(call.seconds):
            if _is_interrupted(call, snapshots):
                break
            call.wait(reading)
        call.processes.settle(keep)
        call.processes.forget(pid)
        call.drain(reading)
    finally:
        os.close(reading)
        os.close(writing)
        if call.ports:
            call.ports.close()
    call.exit_status = status
    if status is None and not call.note:
        call.time_out()
    elif status:
        call.note = f"exit status {status}" if status > 0 else f"ended by signal {-status}"
