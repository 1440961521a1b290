"""Cleaning, masking and matching give the same result however the output is cut into pieces."""

import base64
import json
import re
from itertools import pairwise
from urllib.parse import quote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from runner.terminal.masker import Masker
from runner.terminal.output_search import Search
from runner.terminal.plain_text import Cleaner, clean

cuts = st.lists(st.integers(0, 1000), max_size=8)
more = settings(max_examples=max(300, settings.default.max_examples))


def splits(whole, cuts):
    """In one piece, in the pieces that `cuts` makes, and in single characters."""
    places = [0, *sorted(cut % (len(whole) + 1) for cut in cuts), len(whole)]
    return [
        [whole[a:b] for a, b in pairwise(each)] for each in ([0, len(whole)], places, range(len(whole) + 1))
    ]


def joined(parts, **sizes):
    return st.lists(st.sampled_from(parts), **sizes).map(parts[0][:0].join)


NOISE = [
    b"\x1b",
    b"\x1b",
    b"[",
    b"]",
    b"P",
    b"\\",
    b"\x07",
    b"\x0f",
    b"31",
    b";",
    b"m",
    b" ",
    b"(",
    b"\r",
    b"\n",
]
CODES = [
    "\x1b[0m",
    "\x1b[1;31m",
    "\x1b[?25l",
    "\x1b[2K",
    "\x1b(B",
    "\x1b]0;title\x07",
    "\x1b]8;;a\x1b\\",
    "\x1b7",
]


@more
@given(joined([*NOISE, b"\xe4", b"\xb8\x96", b"\xff"], max_size=30) | st.binary(), cuts)
@example(b"\x1b]" + b"a" * 4096 + b"\x1b\\b", [])
@example(b"\x1b]" + b"a" * 4097 + b"\x07b", [])
@example(b"\x1b[" + b"1" * 257 + b"mb", [])
def test_cleaning_is_the_same_however_split(data, cuts):
    for pieces in splits(data, cuts):
        cleaner = Cleaner()
        assert "".join(map(cleaner.feed, pieces)) + cleaner.feed(b"", final=True) == clean(data)
    assert "\x1b" not in clean(data)
    assert clean(data).count("\n") == data.count(b"\n")


@given(st.lists(st.tuples(st.text("ab [m]1;世\n"), st.sampled_from(CODES))))
def test_cleaning_removes_the_codes_and_nothing_else(parts):
    dressed = "".join(text + code for text, code in parts).replace("\n", "\r\n")
    assert clean(dressed.encode()) == "".join(text for text, _ in parts)


@more
@given(
    st.lists(st.text("abc\n", min_size=1, max_size=7).filter(str.strip), min_size=1, max_size=3),
    st.data(),
    cuts,
)
def test_masking_is_the_same_however_split(secrets, data, cuts):
    text, masker = data.draw(joined([*secrets, "a", "b", "c", "\n", " "], max_size=12)), Masker(secrets)
    masked = masker(text)
    assert not any(secret.strip() in masked for secret in secrets)
    for pieces in splits(text, cuts):
        assert "".join(masker.stream(pieces)) == masked


@given(st.text(), cuts)
def test_text_without_a_secret_passes_unchanged(text, cuts):
    for pieces in splits(text + "s3cr3t-v", cuts):
        assert "".join(Masker(["s3cr3t-value"]).stream(pieces)) == text + "s3cr3t-v"


@given(
    st.text("abcXYZ019+/=&'\" é世\\", min_size=12, max_size=90).map(lambda text: f"<{text}>"),
    st.binary(max_size=70),
    st.binary(max_size=5),
    cuts,
)
def test_base64_is_masked_at_any_offset_and_wrapping(secret, before, after, cuts):
    data, masker = before + secret.encode() + after, Masker([secret])
    for encoded in (base64.encodebytes(data).decode(), base64.urlsafe_b64encode(data).decode()):
        for pieces in splits(encoded, cuts)[:2]:
            left = "".join(masker.stream(pieces)).replace("\n", "").split("***")
            # What is left on each side stands for the other bytes, and for a few bits of the secret.
            assert len(left) == 2
            assert len(left[0]) <= len(before) * 4 / 3 + 1
            assert len(left[1]) <= len(after) * 4 / 3 + 4


@pytest.mark.parametrize(
    "spell", [quote, lambda text: json.dumps(text)[1:-1], lambda text: text.split("\n")[1]]
)
def test_other_spellings_are_masked(spell):
    secret = 'first "line" é\nsecond/line&more'
    assert Masker([secret])(f"a {spell(secret)} b") == "a *** b"


def test_overlapping_secrets_leave_nothing_of_either():
    assert Masker(["abcdef", "defghi"])("-abcdefghi-") == "-***-"


def test_a_near_miss_is_not_held_back_for_long():
    safe, held = Masker(["s3cr3t-value"]).split("s3cr3t" + "\n" * 1000)
    assert (len(safe), held) == (1006, "")


PATTERNS = [
    "ab",
    "^ab$",
    "^$",
    r"a\nb",
    r"\Aa",
    r"b\Z",
    "(?<=a)b",
    "(?<!a)b",
    "a(?!b)",
    r"\bab\b",
    "a{3}$",
    "",
]


@more
@given(st.sampled_from(PATTERNS), joined(["a", "b", "\n", "aab", "xxxxx", "xxxxxxxxxxx"], max_size=25), cuts)
def test_a_search_in_windows_finds_what_one_search_would(pattern, text, cuts):
    for pieces in splits(text, cuts):
        search = Search(pattern, span=3)
        for piece in pieces:
            search.feed(piece)
        search.feed("", final=True)
        assert search.found == bool(re.search(pattern, text, re.MULTILINE))


@pytest.mark.parametrize("offset", [0, 3_000_000, 3_145_726, 4_194_303])
def test_a_match_may_span_a_mebibyte(offset):
    text, search = "." * offset + "<" + "x" * ((1 << 20) - 2) + ">" + "." * 100, Search("<x*>")
    for start in range(0, len(text), 1 << 16):
        search.feed(text[start : start + (1 << 16)])
    search.feed("", final=True)
    assert search.found
