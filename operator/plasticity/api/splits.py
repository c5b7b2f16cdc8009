"""The three sets of games that every checkpoint plays."""

from typing import Literal, get_args

Split = Literal["train", "id", "ood"]
SPLITS: tuple[Split, ...] = get_args(Split)
