"""What passes between the server and a wire format."""

from dataclasses import dataclass

from tests.support.model_server.billing import Tokens
from tests.support.model_server.conversation import Answer, Conversation


@dataclass
class Asked:
    conversation: Conversation
    blocks: list
    """The prompt in the order in which it is cached."""
    output_limit: int
    marks: dict | None = None
    """The lifetime asked for at each marked block, or None where caching is automatic."""
    binds_reasoning: bool = False
    """Reasoning is refused under another system prompt or tool list than it was done with."""


@dataclass
class Said:
    id: str
    model: str
    answer: Answer
    signature: str
    tokens: Tokens | None
    tier: str | None = None
