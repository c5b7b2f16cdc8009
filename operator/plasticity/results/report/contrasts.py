"""The verdict of each Study that a report was asked for."""

from collections.abc import Collection, Iterator
from copy import copy

from plasticity.results.studies import StudyResults
from plasticity.results.tables import Row
from plasticity.results.together import Priced, Together
from plasticity_analysis import Contrast

_PLACE = ("study", "arm", "replicate", "study_environment")


def place_row(priced: Priced, studies: Collection[str]) -> Row:
    """Lineages that were picked out of a Study by name are no fair sample of it, so they stand alone."""
    if (place := priced.experiment.place) and place.name in studies:
        return dict(zip(_PLACE, (place.name, place.arm, place.replicate, place.environment), strict=True))
    return dict.fromkeys(_PLACE)


def studies_among(together: Together, studies: Collection[str]) -> Iterator[StudyResults]:
    """At the prices of the whole report."""
    for name in studies:
        own = copy(together)
        own.lineages = [each for each in together.lineages if place_row(each, [name])["study"]]
        yield StudyResults(own)


def contrast_row(study: str, contrast: Contrast) -> Row:
    said = {"sentence": contrast.sentence, "note": " ".join(contrast.notes) or None}
    return {"study": study} | contrast.row() | said
