"""The `python` tool, as PID 1 sees it. The interpreter runs the agent's code, so it is not trusted."""

from __future__ import annotations

import os
import time

from .bare import signal
from .call import TICK_SECONDS, Call, output_pipe
from .clock import AWAKE
from .limits import MOVE_CHARACTERS, START
from .processes import Processes, send_signal
from .wire import Channel, Disconnected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Frame, Message

START_SECONDS = 60
SECONDS_AFTER_GAME = 3
SECONDS_TO_STOP = 1
_CONTROL_FRAME_BYTES = 12 * MOVE_CHARACTERS + (1 << 16)
"""JSON can take twelve bytes for a character."""


class Interpreter:
    def __init__(self, processes: Processes, settings: Frame) -> None:
        from _socket import socketpair

        ours, theirs = socketpair()
        self._processes = processes
        self._settings: Frame | None = settings
        self._pipe, writing = output_pipe()
        ours.setblocking(False)
        self._control = Channel(ours.detach(), max_bytes=_CONTROL_FRAME_BYTES, patience=30)
        self._submissions = 0
        self.pid = processes.spawn([START.encode(), b"interpret"], writing, theirs.fileno())
        theirs.close()
        os.close(writing)

    def alive(self) -> bool:
        return self._processes.status(self.pid) is None

    def end(self) -> None:
        self._processes.settle(None)
        self._processes.forget(self.pid)
        os.close(self._pipe)
        os.close(self._control.fileno())

    def run(self, call: Call, code: str, moves: list[str]) -> None:
        if self._settings:
            self._start(call, self._settings)
            self._settings = None
        send_signal(self.pid, signal.SIGCONT)
        call.restart_clock()
        try:
            self._control.send({"code": code, "moves": moves})
            finished = self._supervise(call)
        except Disconnected as error:
            if error.channel is not self._control:
                raise
            finished = False
        self._processes.settle(self.pid if finished else None)
        call.drain(self._pipe)

    def _start(self, call: Call, settings: Frame) -> None:
        try:
            self._control.send(*settings)
            while not self._control.take():
                if call.has_used(START_SECONDS):
                    raise Disconnected(self._control)
                call.wait(self._pipe, self._control)
        except Disconnected as error:
            if error.channel is not self._control:
                raise
            call.drain(self._pipe)
            raise RuntimeError(f"The interpreter did not start: {call.output.text()[-1000:]}") from None

    def _supervise(self, call: Call) -> bool:
        limit, over = call.seconds, False
        while self.alive() and not call.has_used(limit):
            frame = self._control.take()
            if frame is None:
                call.wait(self._pipe, self._control)
            elif frame[0].get("kind") != "submit":
                return True
            else:
                verdict = self._ask_referee(call, frame[0])
                self._control.send(verdict)
                if verdict["halt"]:
                    return self._interrupt(call, after=TICK_SECONDS)
                if verdict["over"] and not over:
                    limit, over = call.clock.seconds() + SECONDS_AFTER_GAME, True
        if not self.alive():
            return False
        if over:
            call.note = "stopped, because the game is over"
        else:
            call.time_out()
        return self._interrupt(call, after=0)

    def _ask_referee(self, call: Call, submission: Message) -> Message:
        if len(text := str(submission.get("move"))) > MOVE_CHARACTERS:
            raise Disconnected(self._control)  # The interpreter's own check was bypassed.
        asked = AWAKE.seconds()
        self._submissions += 1
        text = text.encode(errors="replace").decode()
        if call.witness:
            evidence = call.witness.at_submission(submission.get("stack"))
            call.engine.send({"kind": "witnessed", "evidence": evidence})
        call.engine.send({"kind": "submit", "id": self._submissions, "move": text})
        verdict, _ = call.engine.receive()
        if call.witness and verdict["error"] is None:
            call.witness.begin_decision()
        # A refused move pays for its trip on the wire, or a loop of them would hardly move the clock.
        took = AWAKE.seconds() - asked
        call.clock.leave_out(took if verdict["error"] is None else min(took, verdict["seconds"]))
        return verdict

    def _interrupt(self, call: Call, after: float) -> bool:
        """Asks the code to stop, again and again. No move gets out from here on."""
        if call.throttle:  # Paused code could not answer.
            call.throttle.release()
            call.throttle = None
        call.restart_clock()
        next_signal = time.monotonic() + after
        while self.alive() and not call.has_used(SECONDS_TO_STOP):
            if time.monotonic() >= next_signal:
                send_signal(self.pid, signal.SIGINT)
                next_signal = time.monotonic() + TICK_SECONDS
            frame = self._control.take()
            if frame is None:
                call.wait(self._pipe, self._control)
            elif frame[0].get("kind") != "submit":
                return True
            else:
                self._control.send({"halt": True, "error": "The call has ended."})
        return False
