"""The analysis board of Go and Hex. It runs in the sandbox, on the standard library alone."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol


class StonePosition(Protocol):
    moves: list[str]

    @property
    def mover(self) -> int: ...

    def state(self) -> dict[str, Any]: ...

    def legal_moves(self) -> list[str]: ...

    def parse(self, text: str) -> str:
        """The canonical form of a legal move, or `ValueError`."""

    def play(self, text: str) -> None: ...

    def undo(self) -> None: ...


class StoneBoard:
    def __init__(self, after: Callable[[Iterable[str]], StonePosition], players: Sequence[str]) -> None:
        self._after, self._players = after, players
        self.reset(())

    def reset(self, moves: Iterable[str]) -> None:
        self._position = self._after(moves)
        self._real_plies = len(self._position.moves)

    def functions(self) -> dict[str, Callable[..., Any]]:
        return {
            "get_state": lambda: self._position.state(),
            "get_legal_actions": lambda: self._position.legal_moves(),
            "apply_action": lambda action: self._position.play(action),
            "undo_action": self.undo_action,
            "current_player": lambda: self._players[self._position.mover],
        }

    def undo_action(self) -> None:
        if len(self._position.moves) == self._real_plies:
            raise ValueError("There is no analysis action to undo.")
        self._position.undo()
