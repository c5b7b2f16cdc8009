"""A program's work on one episode, through pauses and crashes."""

from collections.abc import Callable, Sequence
from itertools import count, dropwhile

from plasticity.agents.program.clock import ActiveClock
from plasticity.agents.program.coding_agents import CODING_AGENTS
from plasticity.agents.program.images import enter, machine_of
from plasticity.agents.program.interface import NOT_INSTALLED, Launch, Program
from plasticity.agents.program.meter import Meter
from plasticity.agents.program.process import Run
from plasticity.agents.program.script import program_files, start_script
from plasticity.errors import BadInput, Stalled
from plasticity.files import FileChanges
from plasticity.sandbox.interface import Sandbox, SandboxWrecked, ToolOutput
from plasticity.session.conversation import silence
from plasticity.session.interface import Session
from plasticity.session.stage import Stage
from plasticity.session.templates import render
from plasticity.session.workbench import running_agent_code
from plasticity.store.events import Event, Exited, Moved, Redone, Replied, Saved
from plasticity.store.records import Forfeit
from plasticity.store.transcript import standing

FRUITLESS_STARTS = 3
STARTS = 10
"""A program that keeps failing between calls must not play the clock down, as that would be scored."""


def left_no_trace(events: Sequence[Event], traces: tuple[type, ...] = (Saved, Moved)) -> bool:
    """Whether the last reply reached neither a snapshot nor the game."""
    for event in reversed(standing(events)):
        if isinstance(event, (*traces, Redone)):
            return False
        if isinstance(event, Replied) and not event.set_aside:
            return True
    return False


def inventory_rule(session: Session) -> list[str]:
    """Nothing, or a paragraph on what the actor loads by itself."""
    spec = session.spec
    loads = spec.agent in CODING_AGENTS and not session.experiment.shows_instructions
    name = loads and CODING_AGENTS[spec.agent].instruction_file
    return [render(session.experiment.prompts["program_inventory"], instruction_file=name)] if name else []


class Supervisor:
    """The user's program has `tries` starts before a crash stands."""

    def __init__(
        self, session: Session, stage: Stage, program: Program, tool_seconds: int, tries: int = 1
    ) -> None:
        self.output = ToolOutput("")
        """Of its last start."""
        self._session, self._stage, self._program = session, stage, program
        self._key, self._bench = session.key, stage.bench
        self._tool_seconds, self._tries = tool_seconds, tries
        self._image = session.images[self._bench.role] if program.image else None
        if self._image:
            self._bench.move_to(machine_of(self._image, session.spec))
        # An image has no snapshots.
        self._session_is_saved = program.keeps_session and not self._bench.in_image
        self._give_up_lost_reply()
        recorded = session.recorded()
        self._saved = recorded.saved[-1] if recorded.saved else Saved(FileChanges())
        self.clock = ActiveClock(self._saved.seconds)
        self.meter = Meter(session, session.relay, recorded.turns, repeatable=not self._session_is_saved)
        self._heard = self.meter.calls, self.clock.seconds

    @property
    def has_moved(self) -> bool:
        """The opponent's opening does not count."""
        events = dropwhile(lambda event: not isinstance(event, Saved), standing(self._session.events()))
        return any(isinstance(event, Moved) for event in events)

    def has_hung(self, tool_seconds: float) -> bool:
        """No model call for one time-out more than its last reply's tools may take. Ask it often."""
        if self._heard[0] != self.meter.calls or self.meter.in_flight:
            self._heard = self.meter.calls, self.clock.seconds
        tools = len(self.meter.last.calls) if self.meter.last else 0
        return self.clock.seconds - self._heard[1] > (tools + 1) * tool_seconds

    async def work(self, task: str, is_done: Callable[[bool], bool]) -> Forfeit | None:
        """Returns None once `is_done`, or else why it stopped: `no-tool-call` is exit 0. See `Run`."""
        try:
            ending = await self._keep_running(task, is_done)
        except SandboxWrecked as wreck:
            if self._session.recorded().turns or self._key.checkpoint:
                raise
            raise BadInput("AgentFailed", f"The agent could not start: {wreck} See spec.sandbox.") from wreck
        finally:
            await self._session.caller.land_one(self._key)
        self.meter.close_calls()
        self.meter.give_up_unclaimed()
        return ending

    async def _keep_running(self, task: str, is_done: Callable[[bool], bool]) -> Forfeit | None:
        fruitless = crashes = 0
        for start in count(1):
            self._give_up_lost_reply()
            goes_on = await self._can_go_on()
            if goes_on and (self._saved.ending or is_done(True)):
                break
            if goes_on and start == 1 and not self._program.keeps_session:
                self._bench.tell("The program was started again at the game's position.")
            sandbox = await self._furnished(await (self._bench.ready() if goes_on else self._start_over()))
            # The last start leaves the old session alone, in case that is what the program trips over.
            script = self._script(task, resume=fruitless < FRUITLESS_STARTS - 1)
            calls = self.meter.calls
            impatient = await self._run(sandbox, script, is_done)
            if self._saved.ending or (is_done(True) and not impatient):
                break
            fruitless = fruitless + 1 if self.meter.calls == calls else 0
            if self._doubts(replied=not fruitless):
                if not self._program.keeps_session and left_no_trace(self._session.events(), (Moved,)):
                    self._session.note(Redone())  # Or the journal would give it the same reply.
            elif self._program.is_users and self.output.exit_status and not impatient:
                if (crashes := crashes + 1) == self._tries:
                    self._save(FileChanges(), ending="crashed")
                    break
                continue
            if fruitless >= FRUITLESS_STARTS or start >= STARTS:
                name, said = self._program.name, self.output.text[-1500:]
                raise Stalled("AgentFailed", f"{name} keeps failing in {self._key.id}: {said}")
        return self._saved.ending

    async def _can_go_on(self) -> bool:
        if not self._program.keeps_session:
            return self.has_moved
        return self._session_is_saved or await self._bench.is_alive_after(self._saved.sandbox_step)

    async def _start_over(self) -> Sandbox:
        self._saved = Saved(FileChanges(), afresh=True)
        self._session.note(self._saved)
        self.meter.begin_again()
        self.clock.reset()
        self._heard = 0, 0
        await self._bench.close()
        if self._stage.renew:
            await self._stage.renew()
        return await self._bench.open()

    async def _furnished(self, sandbox: Sandbox) -> Sandbox:
        if self._program.files:
            await sandbox.restore(program_files(self._program, in_image=self._bench.in_image))
        if self._image:
            await enter(sandbox, self._image, self._bench.role)
        await sandbox.follow_files(self._save)
        return sandbox

    async def _run(self, sandbox: Sandbox, script: str, is_done: Callable[[bool], bool]) -> bool:
        """Says whether the user's program ended while it waited for its model, which is not its fault."""
        run = Run(sandbox, self._stage, self._session.relay, self.meter, self.clock, is_done)
        calls, step = self.meter.calls, len(self._session.events())
        try:
            with running_agent_code():
                self.output = output = await run.to_its_end(step, script)
            if self._program.is_users:
                self._session.note(Exited(output.text))
            if self._program.keeps_session:  # From here on, it asks nothing a second time.
                self.meter.give_up_unclaimed()
            impatient = self._program.is_users and run.gave_up_waiting and output.exit_status is not None
            ending = None if impatient else self._ending(run, replied=self.meter.calls > calls)
            self._save(output.changes, output.cpu_seconds, ending, step)
        finally:
            if run.pause:
                raise run.pause
        await self._session.caller.land_one(self._key)
        if output.text.startswith(NOT_INSTALLED) and not self._program.is_users and self.meter.calls == calls:
            raise BadInput("AgentNotInstalled", f"{output.text.strip()} Build it from this release.")
        return impatient

    def _ending(self, run: Run, *, replied: bool) -> Forfeit | None:
        """None unless the program stopped because it was done, or for something that the model did."""
        status, last = self.output.exit_status, self.meter.last
        if status is None:
            return None
        if run.overflow and not (self.meter.calls or self._key.checkpoint):
            raise BadInput("ContextTooSmall", f"The agent's first prompt does not fit: {run.overflow}")
        if run.overflow:
            return "context-exhausted"
        if self._doubts(replied=replied) or not (replied or self._program.is_users):
            return None
        cut_short = silence(last) if replied and last and last.stop != "done" else None
        return cut_short or (None if status else "no-tool-call")

    def _doubts(self, *, replied: bool) -> bool:
        """Such a reply may be the provider's, so the program is started again and asks once more."""
        return bool(replied and self.meter.last and self.meter.last.doubt)

    def _give_up_lost_reply(self) -> None:
        if self._session_is_saved and left_no_trace(self._session.events()):
            self._session.note(Redone())

    def _save(
        self, changes: FileChanges, cpu_seconds: float = 0, ending: Forfeit | None = None, step: int = 0
    ) -> None:
        self._saved = Saved(changes, round(self.clock.seconds, 3), cpu_seconds, ending, sandbox_step=step)
        self._session.note(self._saved)

    def _script(self, task: str, *, resume: bool) -> str:
        session = self._session
        begun = bool(self.meter.calls) or self.has_moved
        launch = Launch(
            session,
            self._tool_seconds,
            system="\n\n".join([session.system_prompt, *inventory_rule(session)]),
            task=f"{session.experiment.prompts['program_resume']}\n\n{task}" if begun else task,
            resume=resume and begun,
            in_image=self._bench.in_image,
        )
        return start_script(self._program, launch, self._stage)
