"""Plays games without a sandbox: the shipped board code and the baseline tool run in this process."""

import asyncio
import builtins
import sys
import types
from unittest.mock import patch

FORBIDDEN = {"__import__", "open", "eval", "exec", "compile"}


def load_board(code):
    with patch.dict(sys.modules):
        for name, source in code.modules.items():
            module = sys.modules[name] = types.ModuleType(name)
            exec(compile(source, name, "exec"), vars(module))
    return module.Board()


def load_tool(source, **api):
    allowed = {name: value for name, value in vars(builtins).items() if name not in FORBIDDEN}
    scope = {"__builtins__": allowed, "__name__": "tool", **api}
    exec(source, scope)
    return scope


async def play_baseline(environment, setup, strength):
    game = environment.new_game(setup)
    code = environment.board_code()
    board = load_board(code)
    loop = asyncio.get_running_loop()

    async def answer():
        reply = None
        if not game.outcome() and not game.actor_to_move():
            reply = await game.opponent_move()
            await game.play(reply)
        board.reset(game.moves)
        return {**game.state(), "opponent_move": reply, "game_over": bool(game.outcome())}

    async def submit(move):
        await game.play(game.parse(move))
        return await answer()

    api = board.functions()
    api[code.submit_name] = lambda move: asyncio.run_coroutine_threadsafe(submit(move), loop).result()
    await answer()
    tool = load_tool(environment.baseline_tool(strength), **{code.api_name: api})
    await asyncio.to_thread(tool["play"], setup.seed)
    return game
