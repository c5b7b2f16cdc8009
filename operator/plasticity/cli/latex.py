"""A table for LaTeX with the package booktabs. Every cell is set as the text that it is."""

import re
from collections.abc import Sequence

# tabulate and pylatexenc both let | and -- through, and a row that begins with [ stops the compiler.
_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}"}
    | {'"': r"\texttt{\char34}", "[": "{[}", "*": "{*}"}
)


def _escaped(cell: str) -> str:
    if re.fullmatch(r"-[\d,.]+(e[-+]\d+)?", cell):
        return f"$-${cell[1:]}"
    return re.sub(r"([-,])(?=\1)", r"\1{\\kern0pt}", cell.translate(_SIGNS))  # Or a pair becomes one sign.


def tabular(columns: Sequence[Sequence[str]], numeric: Sequence[bool]) -> str:
    """Each column begins with its heading."""
    heading, *body = (" & ".join(map(_escaped, row)) + r" \\" for row in zip(*columns, strict=True))
    begin = rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in numeric)}}}"
    return "\n".join([begin, r"\toprule", heading, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])
