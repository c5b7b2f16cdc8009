"""Runs benchmarks, each in a process of its own: all of them, or those that are named.

    python -m benchmarks [NAME…]
    python -m benchmarks NAME [OPTION…]     (NAME --help lists its options)

Every module of this folder is a benchmark.
"""

import ast
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

FOLDER = Path(__file__).parent


def summary(module: Path) -> str:
    return (ast.get_docstring(ast.parse(module.read_text())) or "").partition("\n")[0]


def main() -> None:
    known = {module.stem: module for module in sorted(FOLDER.glob("[a-z]*.py"))}
    names = list(takewhile(known.__contains__, sys.argv[1:]))
    options = sys.argv[1 + len(names) :]
    if options and len(names) != 1:
        print(__doc__, *(f"{name:<16}{summary(module)}" for name, module in known.items()), sep="\n")
        raise SystemExit(0 if options[0] in ("-h", "--help") else 2)
    failed = []
    for name in names or known:
        print(f"\n## {name}\n", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *options], cwd=FOLDER.parent):
            failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
