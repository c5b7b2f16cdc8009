"""The server's own token counts, caches and prices. It shares nothing with the product's."""

import json
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256
from itertools import accumulate

SHORTEST_CACHED = 1024
LOOK_BACK = 20
# Thousandths of a dollar per million tokens: input, cache read, cache write, one-hour write, output.
# Each row holds for a prompt longer than its key.
PRICES = {
    "claude-opus-5": {0: (5000, 500, 6250, 10000, 25000)},
    "claude-opus-5-5": {0: (4000, 200, 5000, 8000, 20000)},
    "claude-sonnet-4-5": {0: (3000, 300, 3750, 6000, 15000), 200_000: (6000, 600, 7500, 12000, 22500)},
    "gpt-5.5": {0: (5000, 500, 0, 0, 30000), 272_000: (10000, 1000, 0, 0, 45000)},
    "gpt-5.6-luna": {0: (200, 20, 250, 0, 1200), 272_000: (400, 40, 500, 0, 1800)},
    "gemini-3.1-pro-preview": {0: (2000, 200, 0, 0, 12000), 200_000: (4000, 400, 0, 0, 18000)},
    "local-model": {0: (300, 30, 0, 0, 1200)},
}


@dataclass
class Tokens:
    prompt: int
    """All of the input, cached or not."""
    read: int = 0
    written: int = 0
    written_for_an_hour: int = 0
    answer: int = 0
    thought: int = 0

    @property
    def fresh(self):
        return self.prompt - self.read - self.written - self.written_for_an_hour

    @property
    def output(self):
        return self.answer + self.thought

    def usd(self, model):
        row = PRICES[model][max(start for start in PRICES[model] if self.prompt > start)]
        counts = (self.fresh, self.read, self.written, self.written_for_an_hour, self.output)
        return Decimal(sum(count * price for count, price in zip(counts, row, strict=True))).scaleb(-9)


def count(text):
    return (len(text) + 3) // 4


class Prefixes:
    """The digest and the length in tokens of the prompt up to each of its blocks."""

    def __init__(self, model, blocks):
        texts = [json.dumps(block, sort_keys=True, ensure_ascii=False) for block in blocks]
        self.lengths = list(accumulate(map(count, texts)))
        running = sha256(model.encode())
        self.digests = [running.update(text.encode()) or running.digest() for text in texts]


class Cache:
    """Entries never expire."""

    def __init__(self):
        self._known = set()

    def marked(self, prefixes, marks):
        """Anthropic's: written at marks only, and found at most 20 blocks behind one."""
        marks = {at: ttl for at, ttl in marks.items() if prefixes.lengths[at] >= SHORTEST_CACHED}
        reach = (at for mark in marks for at in range(max(0, mark - LOOK_BACK + 1), mark + 1))
        read = self._longest(prefixes, reach)
        hour = max([read, *(prefixes.lengths[at] for at, ttl in marks.items() if ttl == "1h")])
        end = max([hour, *(prefixes.lengths[at] for at in marks)])
        self._known.update(prefixes.digests[at] for at in marks)
        return Tokens(prefixes.lengths[-1], read, end - hour, hour - read)

    def automatic(self, prefixes, model):
        """The longest prefix seen before, in steps of 128 tokens."""
        total = prefixes.lengths[-1]
        read = self._longest(prefixes, range(len(prefixes.digests))) // 128 * 128
        read = read if read >= SHORTEST_CACHED else 0
        self._known.update(prefixes.digests)
        charges_writes = PRICES[model][0][2] and total >= SHORTEST_CACHED
        return Tokens(total, read, total // 128 * 128 - read if charges_writes else 0)

    def _longest(self, prefixes, places):
        return max((prefixes.lengths[at] for at in places if prefixes.digests[at] in self._known), default=0)
