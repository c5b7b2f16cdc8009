"""Second opinions on Hex positions, from the baseline tool's solver, which shares no code with the search."""

from plasticity.games.catalog import find_preset
from tests.games.playing import load_tool

TOOL = load_tool(find_preset("hex").environment().baseline_tool(5))


def read(moves):
    """The mover's stones and edges, then the other player's."""
    cells = [TOOL["CELLS"][move] for move in moves]
    red, blue = (sum(cells[::2]), TOOL["EDGES"]["red"]), (sum(cells[1::2]), TOOL["EDGES"]["blue"])
    return (*blue, *red) if len(moves) % 2 else (*red, *blue)


def mover_wins(*position):
    return bool(TOOL["Prover"](TOOL["Dice"](0, "")).solve(*position)[0])


def wins_within(moves_left, mine, my_edges, theirs, their_edges):
    """Plain minimax: whether the mover can force a win in so many moves of their own."""
    empty = TOOL["BOARD"] ^ mine ^ theirs
    if TOOL["joining_cells"](mine, my_edges) & empty:
        return True
    if moves_left == 1:
        return False
    cells = [cell for cell in TOOL["CELLS"].values() if cell & empty]
    threats = TOOL["joining_cells"](theirs, their_edges) & empty
    return any(
        all(
            wins_within(moves_left - 1, mine | move, my_edges, theirs | reply, their_edges)
            for reply in cells
            if reply != move
        )
        for move in cells
        if not threats & ~move
    )
