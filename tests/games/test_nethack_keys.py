import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.games.interface import IllegalMove
from plasticity.games.nethack.keys import CHALLENGE_KEYS, MOST_KEYS, read_keys, write_keys

quickly = settings(derandomize=True, max_examples=100, deadline=None)


@quickly
@given(st.lists(st.sampled_from(sorted(CHALLENGE_KEYS)), min_size=1).map(bytes))
def test_keys_are_written_printably_and_read_back(keys):
    text = write_keys(keys)
    assert text.isascii() and text.isprintable()
    assert read_keys(text) == keys


@quickly
@given(st.text(st.sampled_from("\\CM-edrn?é\0\x1b\udc80 "), max_size=8))
def test_any_text_is_keys_of_the_challenge_or_refused(text):
    try:
        assert set(read_keys(text)) <= CHALLENGE_KEYS
    except IllegalMove as refusal:
        assert str(refusal).isascii()


def test_each_key_has_one_canonical_form():
    assert write_keys(read_keys("\x1b\\e\n\\n\r\\C-m\\C-D\x04\\M-p\\\\ ")) == r"\e\e\r\r\r\r\C-d\C-d\M-p\\ "


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "1 to 1000"),
        ("s" * (MOST_KEYS + 1), "1 to 1000"),
        (r"\C-d" * (MOST_KEYS + 1), "1 to 1000"),
        ("h\\", "for Escape"),
        (r"\x1b", "for Escape"),
        ("ð", "no key"),
        ("e?", r"\* lists"),
        (r"\C-w", r"no key \\C-w"),
    ],
    ids=range(8),
)
def test_a_bad_batch_is_refused_with_its_cause(text, why):
    with pytest.raises(IllegalMove, match=why):
        read_keys(text)


def test_the_longest_batch_is_accepted():
    assert len(read_keys(r"\C-d" * MOST_KEYS)) == MOST_KEYS
