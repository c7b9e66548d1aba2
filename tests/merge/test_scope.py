import pytest

from tests.merge.helpers import ENGINE, INSERTED, MODES, REPLACED, Merge, code, swap

BODY = """
        assert self.is_open_for_business()
        with self.buffer.get_metadata(self.current_idx) as metadata:
            self.memory_fence_before_flags()
            flags = self.collect_flags(metadata)
            self.wait_until_flags_allow(flags)
            self.advance_to_next_chunk(metadata)
            self.memory_fence_after_flags()
"""
WRITE, READ = (f"    def acquire_{what}(self):{BODY}" for what in ("write", "read"))
FIX = ("allow(flags)", "allow(flags, spin=False)")


def queue(*methods, above=""):
    return f"{above}class Queue:\n" + "\n".join(methods)


OLD, NEW = queue(WRITE, READ), queue(WRITE, swap(READ, *FIX))


@pytest.mark.parametrize("mode", ["refreshed", "base"])
def test_a_twin_on_the_stated_line_is_passed_over(mode):
    assert Merge(OLD, NEW, queue(READ, WRITE), mode).text() == queue(swap(READ, *FIX), WRITE)


@pytest.mark.parametrize("mode", ["refreshed", "base"])
def test_a_twin_does_not_stand_in_for_a_function_that_is_gone(mode):
    assert "Queue.acquire_read is not in this file" in Merge(OLD, NEW, queue(WRITE), mode).refusal


@pytest.mark.parametrize("mode", ["refreshed", "base"])
def test_a_fix_in_the_twin_is_not_this_fix(mode):
    fixed_twin = swap(WRITE, *FIX)
    merge = Merge(OLD, NEW, queue(fixed_twin, READ, above="import os\n"), mode)
    assert merge.text().count("spin=False") == 2


def test_two_exact_twins_are_a_tie_for_gits_heading():
    assert "about equally" in Merge(OLD, NEW, queue(WRITE, READ, above="import os\n")).refusal


def test_an_exact_twin_does_not_beat_the_place_that_drifted():
    drifted = swap(READ, "self.memory_fence_after_flags()", "self.publish_flags()")
    tree = queue(WRITE, drifted, above="import os\n")
    assert "exactly, but may belong at line" in Merge(OLD, NEW, tree).refusal
    for mode in ("refreshed", "base"):
        assert Merge(OLD, NEW, tree, mode).text() == tree.replace(drifted, swap(drifted, *FIX))


def test_another_hunk_tells_which_twin():
    padding = "".join(f"        self.prepare_step_{n}()\n" for n in range(8))
    write, read = (text.replace("(self):\n", f"(self):\n{padding}") for text in (WRITE, READ))
    fixed = swap(read, *FIX, "(self):", "(self, spin):")
    grown = ("self.prepare_step_5()\n", "self.prepare_step_5()\n        self.extra()\n")
    merge = Merge(queue(write, read), queue(write, fixed), queue(swap(read, *grown), write))
    assert merge.text() == queue(swap(fixed, *grown), write)


@pytest.mark.parametrize("mode", MODES)
def test_a_heading_that_names_the_class_before(mode):
    old = ENGINE + "\n\nclass Worker:\n    rank = 0\n    device = None\n"
    new = swap(old, "rank = 0", "rank = -1")
    assert Merge(old, new, "import abc\n" + old, mode).text() == "import abc\n" + new


@pytest.mark.parametrize("mode", MODES)
def test_a_function_under_a_top_level_if(mode):
    body = "".join(f"        launch_kernel_number_{n}(stream)\n" for n in range(9))
    old = f"if HAS_TRITON:\n\n    def run(stream):\n{body}"
    new = swap(old, "6(stream)", "6(stream, sync=True)")
    drift = ("number_4", "four")
    assert Merge(old, new, swap(old, *drift), mode).text() == swap(new, *drift)


@pytest.mark.parametrize("mode", MODES)
def test_the_arguments_of_a_decorator(mode):
    old = ENGINE + code("""
        @support_torch_compile(
            dynamic_arg_dims={
                "positions": 0,
            },
            enable_if=should_compile_encoder,
        )
        class Encoder:
            pass
        """)
    new = swap(old, "encoder,\n", "encoder,\n    is_encoder=True,\n")
    drift = ('"positions": 0', '"positions": -1')
    assert Merge(old, new, swap(old, *drift), mode).text() == swap(new, *drift)


def test_only_the_base_follows_a_rename():
    rename = ("def step", "def run_once")
    merge = Merge(ENGINE, REPLACED, swap(ENGINE, *rename), "base")
    assert (merge.text(), merge.reasons) == (
        swap(REPLACED, *rename),
        "its code moved from Engine.step",
    )
    assert "not in this file" in Merge(ENGINE, REPLACED, swap(ENGINE, *rename), "refreshed").refusal


def test_the_base_follows_code_into_a_new_helper():
    split = (
        "(self, budget):\n",
        "(self, budget):\n        return self._run(budget)\n\n    def _run(self, budget):\n",
    )
    assert Merge(ENGINE, INSERTED, swap(ENGINE, *split), "base").text() == swap(INSERTED, *split)


def test_a_new_copy_that_the_function_does_not_call_is_no_helper():
    split = (
        "(self, budget):\n",
        "(self, budget):\n        return None\n\n    def dry_run(self, budget):\n",
    )
    assert "not there" in Merge(ENGINE, REPLACED, swap(ENGINE, *split), "base").refusal


@pytest.mark.parametrize("mode", MODES)
def test_a_patch_that_renames_its_own_function_is_present_afterwards(mode):
    body = "".join(f"    launch_kernel_number_{n}(stream)\n" for n in range(12))
    old = f"def run(stream):\n{body}"
    new = swap(old, "def run", "def launch", "10(stream)", "10(stream, sync=True)")
    assert Merge(old, new, "import os\n" + old, mode).text() == "import os\n" + new
