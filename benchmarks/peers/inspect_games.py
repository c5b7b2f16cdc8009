"""Inspect AI's side of the `local` benchmark, run by the Python of Inspect's own venv."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import sandbox


@tool
def bash():
    async def execute(command: str) -> str:
        """Run Bash.

        Args:
            command: What to run.
        """
        result = await sandbox().exec(["bash", "-c", command], timeout=1800)
        return result.stdout + result.stderr

    return execute


def main(model: str, url: str, games: str, at_once: str, logs: str) -> None:
    samples = [Sample("Play the game.") for _ in range(int(games))]
    (log,) = eval(
        Task(samples, solver=[use_tools(bash()), generate()], sandbox="local"),
        model=f"anthropic/{model}",
        model_base_url=url,
        model_args={"streaming": False},
        max_tokens=2000,
        **dict.fromkeys(
            ["max_connections", "max_samples", "max_subprocesses", "max_sandboxes"], int(at_once)
        ),
        display="none",
        ctl_server=False,
        score=False,
        log_dir=logs,
        log_realtime=False,
        log_model_api=False,
    )
    if log.status != "success":
        raise SystemExit(f"Inspect failed: {log.error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
