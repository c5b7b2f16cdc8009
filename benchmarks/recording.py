"""What recording execution evidence costs, side by side in real sandboxes.

The same file is loaded from the inventory, where it is recorded, and from /session, where it is not. The two
take turns, and a figure is the median ratio of their CPU times. Each call is a new decision.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from statistics import median, quantiles

from plasticity.api.lineage import SandboxSpec
from plasticity.files import File, FileChanges
from plasticity.games.catalog import find_preset
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.sandbox.interface import INVENTORY, SESSION, Sandbox, SandboxRequest, Verdict

PAIRS = 41
FIBONACCI = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
CLOSURE = """
TABLE = {n: [n] for n in range(200_000)}
def choose():
    def search(n):
        return n if n < 2 else search(n - 1) + search(n - 2)
    return search(30)
"""

Measure = Callable[[Sandbox, str], Awaitable[float]]


async def no_moves(_: str) -> Verdict:
    raise AssertionError("the benchmark plays no move")


def in_interpreter(code: str) -> Measure:
    loaded = set()

    async def measure(sandbox: Sandbox, folder: str) -> float:
        if folder not in loaded:
            loaded.add(folder)
            await sandbox.python(1, f"load_python('{folder}/tool.py')", 60, [], no_moves)
        output = await sandbox.python(1, code, 60, [], no_moves)
        assert "Traceback" not in output.text, output.text
        assert bool(output.evidence.runs) == (folder == INVENTORY)
        return output.cpu_seconds

    return measure


def in_bash(command: str, *, wall: bool = False) -> Measure:
    async def measure(sandbox: Sandbox, folder: str) -> float:
        began = time.perf_counter()
        output = await sandbox.bash(1, f"cd {folder}; {command}", 60)
        assert output.exit_status == 0, output.text
        return time.perf_counter() - began if wall else output.cpu_seconds

    return measure


async def compare(label: str, preset: str, source: str, measure: Measure) -> None:
    sandboxes, tool = BubblewrapSandboxes(SandboxSpec()), File(source.encode())
    board = find_preset(preset).environment().board_code()
    times: dict[str, list[float]] = {SESSION: [], INVENTORY: []}
    async with AsyncExitStack() as held:
        boxes = {}
        for folder, inventory in ((SESSION, {}), (INVENTORY, {"tool.py": tool})):
            request = SandboxRequest(secrets.token_hex(8), "actor", 0, inventory, board=board)
            boxes[folder] = await sandboxes.open(request)
            held.push_async_callback(boxes[folder].close)
        await boxes[SESSION].restore(FileChanges({f"{SESSION}/tool.py": tool}))
        for pair in range(PAIRS):
            for folder in sorted(times, reverse=pair % 2 == 1):
                times[folder].append(await measure(boxes[folder], folder))
    ratios = [recorded / plain for plain, recorded in zip(*times.values(), strict=True)]
    low, middle, high = (f"{ratio - 1:+.1%}" for ratio in quantiles(ratios))
    plain_ms, recorded_ms = (1000 * median(each) for each in times.values())
    print(f"{label:<30}{plain_ms:8.1f} ms{recorded_ms:8.1f} ms{middle:>9}  (quartiles {low}, {high})")


async def main() -> None:
    chess, hex_ = (find_preset(name).environment().baseline_tool(3) for name in ("chess-hard", "hex"))
    print(f"{'':<30}{'plain':>11}{'recorded':>11}")
    await compare("chess tool, one move", "chess-hard", chess, in_interpreter("choose_move(1)"))
    await compare("Hex tool, one move", "hex", hex_, in_interpreter("choose_action(1)"))
    await compare("fib(27)", "hex", FIBONACCI, in_interpreter("fib(27)"))
    await compare("a closure, beside a big table", "hex", CLOSURE, in_interpreter("choose()"))
    await compare("fib(29) as a python3 script", "hex", FIBONACCI + "fib(29)", in_bash("python3 tool.py"))
    await compare("python3 imports the chess tool", "hex", chess, in_bash("python3 -c 'import tool'"))
    await compare("cat, by the wall clock", "hex", FIBONACCI, in_bash("cat tool.py", wall=True))


if __name__ == "__main__":
    asyncio.run(main())
