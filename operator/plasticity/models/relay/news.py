"""What a program's request says that its transcript does not hold yet."""

from os.path import commonprefix

from plasticity.models.relay.interface import AS_A_REPLY, Checked

LONG_OPENING = 2000
"""Characters. A shorter one is easier to read again than to look up."""


class News:
    """Each request repeats its conversation, which the journal must not."""

    def __init__(self) -> None:
        self._told: set[int] = set()
        self._last_prompt = ""

    def of(self, request: Checked) -> list[str]:
        """Its instructions and any history that it made up, such as examples, and then its prompt."""
        earlier = [text for text in (request.system, *request.earlier) if hash(text) not in self._told]
        prompt = "\n\n".join(filter(None, request.prompt))
        # Some programs write their whole history as one message.
        shared = len(commonprefix([prompt, self._last_prompt]))  # noqa: RUF071
        if shared > LONG_OPENING:
            prompt = f"[The first {shared:,} characters are as in the last prompt.]\n{prompt[shared:]}"
        return [text for text in (*earlier, prompt) if text]

    def tell(self, request: Checked, reply: str) -> None:
        self._told.update(map(hash, (request.system, *request.earlier, *request.prompt, AS_A_REPLY + reply)))
        self._last_prompt = "\n\n".join(filter(None, request.prompt))
