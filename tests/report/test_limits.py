"""A report's size is bounded, and what is left out says so."""

from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.excerpts import fair_length, thinned
from plasticity.models.interface import Reply, ToolCall, Usage
from plasticity.results.report import detail
from plasticity.results.report.calls import call_rows
from plasticity.sandbox.interface import ToolOutput
from plasticity.store.events import Moved, Replied, ToolRan
from plasticity.store.transcript import transcript_of

quick = settings(derandomize=True, max_examples=100, deadline=None)


@quick
@given(st.lists(st.integers(0, 500), max_size=20), st.integers(0, 3000))
def test_texts_are_cut_no_more_than_they_must_be(lengths, room):
    length = fair_length(lengths, room)
    assert sum(min(each, length) for each in lengths) <= room
    assert length >= max(lengths, default=0) or sum(min(each, length + 1) for each in lengths) > room


@quick
@given(st.integers(10, 50_000), st.integers(7, 400), st.sets(st.integers(0, 9), max_size=5))
def test_thinning_keeps_the_ends_and_the_wanted(count, most, wanted):
    kept = thinned(count, most, wanted)
    assert len(kept) <= most and {0, count - 1, *wanted} <= set(kept) <= set(range(count))


def test_the_longest_transcript_keeps_its_blunder_in_little_room_and_all_of_itself_in_full():
    reply = Reply("m", Usage(), calls=(ToolCall("1", "python", {"code": "go()"}),))
    call = [Replied("", reply, 0), Moved(["a", "b"]), ToolRan(ToolOutput("x" * 29_997 + "end"))]
    transcript = transcript_of(call * 64)
    rows = call_rows(transcript, 128, [74], 9000)
    assert len(str(rows)) < 13_000
    [marked] = [row for row in rows if row["start"] <= 74 < row["end"]]
    (_, _, code), (_, _, output) = marked["parts"]
    assert code == "go()" and "characters left out" in output and output.endswith("end")
    whole = call_rows(transcript, 128, [], detail.FULL_CHARACTERS)
    assert [len(row["parts"][1][2]) for row in whole] == [30_000] * 64


def test_room_is_shared_out_with_the_best_games_replayed_and_chosen_ones_whole():
    games = [
        {"lineage": "a", "id": f"{checkpoint}_{score}", "checkpoint": checkpoint, "score": score}
        for checkpoint in range(41)
        for score in range(10)
    ]
    shares = detail.share_out(games, games, ["a/3_*"])
    assert shares["a/3_0"] == detail.Detail(detail.FULL_CHARACTERS, screens=True)
    others = {name: share for name, share in shares.items() if not name.startswith("a/3_")}
    assert sum(share.characters for share in others.values()) <= detail.TRANSCRIPT_CHARACTERS
    assert sum(share.screens for share in others.values()) <= detail.MOST_REPLAYS
    assert shares["a/0_9"].screens and not shares["a/40_0"].screens


def test_moves_that_a_program_makes_between_its_calls_belong_to_the_call_before():
    said = Replied("", Reply("model", Usage(), "a1"), Decimal(0))
    transcript = transcript_of([said, Moved(["a1", "b2"]), said, said, Moved(["c3"])])
    assert [(row["start"], row["end"]) for row in call_rows(transcript, 3, [], 9000)] == [
        (0, 2),
        (2, 2),
        (2, 3),
    ]
