"""The paths and bounds that both ends of the wire agree on."""

INVENTORY = "/workspace/inventory"
WRITABLE = {"actor": ("/session", "/tmp"), "reflection": ("/workspace", "/tmp")}
"""By role. The first is the working folder."""

START = "/opt/guest/start"

OUTPUT_BYTES = 30_000
MOVE_CHARACTERS = 200
PATH_BYTES = 1024

SNAPSHOT_BYTES_PER_CALL = 16 << 20
SNAPSHOT_BYTES_PER_SANDBOX = 64 << 20
SNAPSHOT_ENTRIES_PER_CALL = 4096
SNAPSHOT_ENTRIES_PER_SANDBOX = 32_768


def name_cost(name: str) -> int:
    """An upper bound on the bytes that a path or a link's target takes in a frame."""
    return 6 * len(name.encode()) + 32
