from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vpq.diff import render
from vpq.diff.align import splices_between
from vpq.errors import Refusal
from vpq.text import File, Splice, spliced

lines = st.lists(st.sampled_from(["\n", ")\n", *(f"line {n}\n" for n in range(12))]), max_size=30)


@given(lines, lines)
def test_splices_are_apart_and_give_the_new_file(old, new):
    splices = splices_between(old, new)
    assert spliced(old, splices) == new
    assert all(one.end < other.start for one, other in pairwise(splices))
    assert all(old[start:end] != list(added) for start, end, added in splices)


def test_a_new_function_stays_in_one_piece_between_other_changes():
    def function(name):
        return [f"def {name}(\n", "    x,\n", "):\n", "    pass\n", "\n"]

    old = ["a = 1\n", *function("one"), *function("three"), "z = 1\n"]
    new = ["a = 2\n", *function("one"), *function("two"), *function("three"), "z = 2\n"]
    assert splices_between(old, new)[1:-1] == [Splice(6, 6, function("two"))]


def test_repetitive_lines_give_just_the_changes():
    old = [f'  "warps": {n % 4},\n' for n in range(20_000)]
    new = ["changed\n" if n % 1000 == 500 else line for n, line in enumerate(old)]
    assert [splice[:2] for splice in splices_between(old, new)] == [
        (n, n + 1) for n in range(500, 20_000, 1000)
    ]


def test_a_diff_that_another_parser_reads_differently_is_not_written(monkeypatch):
    monkeypatch.setattr(render, "_range", lambda start, lines: f"{start + 1},1")
    with pytest.raises(Refusal, match="does not read back"):
        render.diff_of({"vllm/a.py": File(b"a\nb\n")}, {"vllm/a.py": File(b"a\nc\n")})


def test_a_common_line_is_kept_even_if_replacing_all_is_as_short():
    old, new = ["A = 1\n", "B = 2\n", "\n"], ["\n", "X = 1\n", "Y = 2\n"]
    assert splices_between(old, new) == [Splice(0, 2, []), Splice(3, 3, new[1:])]
