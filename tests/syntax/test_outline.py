import pytest

from tests.merge.helpers import code
from vpq.syntax.outline import Outline
from vpq.text import split_lines

SOURCE = code('''
    class Scheduler(
        Base,
    ):
        TEMPLATE = """it's
    def not_code():
    """

    # A comment at the margin, with a " in it.
        async def schedule(self):
            def check():
                return "#", 'a\\'b'
            return check
    x = 1
    ''')


@pytest.mark.parametrize(
    ("line", "depth", "heading"),
    [
        (1, 4, "class Scheduler"),
        (5, 0, "class Scheduler"),
        (8, 4, "class Scheduler"),
        (10, 12, "class Scheduler: def schedule: def check"),
        (11, 8, "class Scheduler: def schedule"),
        (12, 0, "<module>"),
    ],
)
def test_full_heading(line, depth, heading):
    assert Outline("a.py", split_lines(SOURCE)).full_heading(line, depth) == heading


def test_only_lines_that_begin_in_a_string_are_quoted():
    assert list(Outline("a.py", split_lines(SOURCE)).quoted) == [4, 5]


def test_git_heading_is_the_last_line_at_the_margin():
    outline = Outline("a.py", split_lines(SOURCE))
    assert [outline.git_heading(n) for n in (0, 2, 9)] == [
        "",
        "class Scheduler(",
        "def not_code():",
    ]
