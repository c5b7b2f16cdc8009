"""A strict local stand-in for the four providers, which streams, caches and keeps its own bill.

    def policy(conversation: Conversation) -> Answer:              # may also be async
        return Answer(calls=[Call("bash", {"command": "ls"})])

    with ModelServer(policy, host="127.0.0.1") as server:          # serves from a background thread
        server.model("anthropic")       # a manifest's spec.model; likewise for each of PROVIDERS
        server.key                      # what it expects; ModelServer(key=None) expects none
        server.fail("rate-limit", None, "dropped")    # the fate of the next three requests; see FAULTS
        server.failure_rate = 0.2       # or seeded draws from RETRYABLE
        server.requests                 # a Recorded for each: headers, body, conversation, fault, usd
        server.bill                     # USD for the replies that were sent whole
        server.lost_bill                # USD for those that were begun and cut off

A request that the provider would refuse gets a 400 that says why, and its `Recorded.refused` is set.
"""

from tests.support.model_server.conversation import Answer, Call, Conversation, Result, Turn
from tests.support.model_server.server import FAULTS, PROVIDERS, RETRYABLE, ModelServer, Recorded

__all__ = [
    "FAULTS",
    "PROVIDERS",
    "RETRYABLE",
    "Answer",
    "Call",
    "Conversation",
    "ModelServer",
    "Recorded",
    "Result",
    "Turn",
]
