import pytest

from tests.merge.helpers import ENGINE, EXECUTE, GUARD, INSERTED, MODES, REPLACED, Merge, code, swap

pytestmark = pytest.mark.parametrize("mode", MODES)

LOG = '        logger.debug("scheduled %d requests", len(batch))\n'
UPDATE = "        self.scheduler.update_from_output(batch, output)\n"
UPSTREAM = {
    "shifted": ("import os\n", "import os\nimport sys\n"),
    "changed neighbour": ("scheduled %d requests", "scheduled %d sequences"),
    "added neighbour": (UPDATE, "        output.wait_for_transfers()\n" + UPDATE),
    "removed neighbour": (LOG, ""),
}


@pytest.mark.parametrize("drift", UPSTREAM.values(), ids=UPSTREAM)
@pytest.mark.parametrize("new", [REPLACED, INSERTED], ids=["replace", "insert"])
def test_context_in_the_tree_is_kept(mode, new, drift):
    assert Merge(ENGINE, new, swap(ENGINE, *drift), mode).text() == swap(new, *drift)


@pytest.mark.parametrize("drift", UPSTREAM.values(), ids=UPSTREAM)
@pytest.mark.parametrize("new", [REPLACED, INSERTED], ids=["replace", "insert"])
def test_a_merged_change_is_present(mode, new, drift):
    assert Merge(ENGINE, new, swap(new, *drift), mode).fit.is_present


def test_an_offset_is_exact_and_drift_is_not(mode):
    [shifted] = Merge(ENGINE, REPLACED, swap(ENGINE, *UPSTREAM["shifted"]), mode).fit.hunks
    assert (shifted.offset, bool(shifted.reasons), shifted.scope) == (1, False, "Engine.step")
    assert Merge(ENGINE, REPLACED, swap(ENGINE, LOG, ""), mode).reasons == "its context has changed"


def test_strict_takes_an_offset_but_no_drift(mode):
    shifted = Merge(ENGINE, REPLACED, swap(ENGINE, *UPSTREAM["shifted"]), mode, strict=True)
    assert "timeout=30" in shifted.text()
    assert "--strict" in Merge(ENGINE, REPLACED, swap(ENGINE, LOG, ""), mode, strict=True).refusal


def test_rewritten_lines_are_a_conflict(mode):
    tree = swap(ENGINE, "execute_model(batch)", "execute_model(batch, timeout=None)")
    assert "the lines that it changes are not there" in Merge(ENGINE, REPLACED, tree, mode).refusal


def test_rewrapped_lines_are_still_there(mode):
    tree = swap(ENGINE, "execute_model(batch)", "execute_model(\n            batch,\n        )")
    merge = Merge(ENGINE, REPLACED, tree, mode)
    assert (merge.text(), merge.reasons) == (REPLACED, "its lines were re-wrapped")


def test_a_comma_that_makes_a_tuple_is_no_wrapping(mode):
    tree = swap(ENGINE, "execute_model(batch)", "execute_model((batch,))")
    merge = Merge(ENGINE, REPLACED, tree, mode)
    if mode == "base":
        assert merge.text() == swap(tree, "(batch,))", "(batch,), timeout=30)")
    else:
        assert "not there" in merge.refusal


def test_a_deletion_is_present_only_if_nothing_took_its_place(mode):
    new = swap(ENGINE, LOG, "")
    assert Merge(
        ENGINE, new, swap(new, "schedule(budget)", "schedule(budget, now)"), mode
    ).fit.is_present
    rewritten = swap(ENGINE, LOG, "        self.log_batch_size(batch)\n")
    assert "not there" in Merge(ENGINE, new, rewritten, mode).refusal


def test_a_merged_insertion_is_found_among_newer_lines(mode):
    newer = "".join(f"        self.hook_number_{n}(batch, budget, started_at)\n" for n in range(30))
    fit = Merge(ENGINE, INSERTED, swap(INSERTED, GUARD, newer + GUARD), mode).fit
    assert fit.is_present or fit.conflicts


def test_a_variant_of_an_insertion_is_a_conflict(mode):
    comment = "        # Bound the time that a stuck worker can take.\n"
    new = swap(INSERTED, GUARD, comment + GUARD)
    tree = swap(new, GUARD, GUARD.replace("budget", "2 * budget"))
    assert "there already, but not all" in Merge(ENGINE, new, tree, mode).refusal


def test_a_line_can_be_doubled_on_purpose(mode):
    new, drift = swap(ENGINE, LOG, LOG + LOG), UPSTREAM["added neighbour"]
    assert Merge(ENGINE, new, swap(ENGINE, *drift), mode).text() == swap(new, *drift)


def test_a_method_goes_in_whole_when_diff_starts_it_on_a_bracket(mode):
    old = swap(
        ENGINE, "stop_workers(os.getpid())", "stop_workers(\n            os.getpid()\n        )"
    )
    method = (
        "    def pause(self):\n        self.executor.pause_workers(\n            1\n        )\n\n"
    )
    new = swap(old, "    def shutdown", method + "    def shutdown")
    drift = ("return output", "return output, batch")
    assert Merge(old, new, swap(old, *drift), mode).text() == swap(new, *drift)


def test_an_import_that_the_file_has_is_present(mode):
    new = swap(
        REPLACED, "import init_logger\n", "import init_logger\nfrom vllm.utils import cdiv\n"
    )
    drift = ("import os\n", "from vllm.utils import (\n    cdiv,\n    round_up,\n)\nimport os\n")
    assert Merge(ENGINE, new, swap(ENGINE, *drift), mode).text() == swap(REPLACED, *drift)


def test_an_import_that_the_patch_moves_is_not_lost(mode):
    new = swap(
        ENGINE, "import time\n", "", "import init_logger\n", "import init_logger\nimport time\n"
    )
    assert Merge(ENGINE, new, "import abc\n" + ENGINE, mode).text() == "import abc\n" + new


def test_an_import_inside_a_function_does_not_count(mode):
    new = swap(ENGINE, "import time\n", "import time\nimport uuid\n")
    drift = ("import os\n", "import abc\nimport os\n", EXECUTE, "        import uuid\n" + EXECUTE)
    assert Merge(ENGINE, new, swap(ENGINE, *drift), mode).text() == swap(new, *drift)


def indented(text, first, last, header):
    start, stop = text.index(first), text.index(last) + len(last)
    block = "".join(f"    {line}" for line in text[start:stop].splitlines(keepends=True))
    return text[:start] + header + block + text[stop:]


WITH = "        with torch.inference_mode():\n"


@pytest.mark.parametrize("new", [REPLACED, INSERTED], ids=["replace", "insert"])
def test_code_is_followed_into_and_out_of_a_block(mode, new):
    old_in, new_in = (indented(text, LOG, UPDATE, WITH) for text in (ENGINE, new))
    into, out_of = Merge(ENGINE, new, old_in, mode), Merge(old_in, new_in, ENGINE, mode)
    assert (into.text(), into.reasons) == (new_in, "re-indented by +4")
    assert (out_of.text(), out_of.reasons) == (new, "re-indented by -4")


def test_a_string_keeps_its_content_when_its_code_is_indented(mode):
    string = '        self.banner = """\n  first line\n"""\n'
    merge = Merge(
        ENGINE, swap(ENGINE, EXECUTE, string + EXECUTE), indented(ENGINE, LOG, UPDATE, WITH), mode
    )
    assert f"\n    {string}    {EXECUTE}" in merge.text()


def test_a_patch_that_only_indents_is_told_from_its_result(mode):
    old = swap(ENGINE, LOG, "        if self.config.verbose_logging:\n    " + LOG)
    new, drift = swap(old, EXECUTE, "    " + EXECUTE), UPSTREAM["added neighbour"]
    assert Merge(old, new, swap(old, *drift), mode).text() == swap(new, *drift)


BRANCH = code("""
    def step(self, batch):
        if batch.has_prefill_requests():
            self.prepare_prefill_buffers(batch)
        return self.executor.execute_model(batch)
    """)


def test_an_insertion_does_not_land_under_another_if(mode):
    new = swap(BRANCH, "    return", "        self.count_prefill_step(batch)\n    return")
    tree = swap(BRANCH, "has_prefill_requests", "is_empty", "prepare_prefill_buffers", "log_idle")
    assert "context is not there" in Merge(BRANCH, new, tree, mode).refusal


def test_an_insertion_does_not_cut_a_block_that_grew(mode):
    line = "    self.count_every_step(batch)\n"
    drift = ("buffers(batch)\n", "buffers(batch)\n    else:\n        self.reuse_buffers()\n")
    new = swap(BRANCH, "    return", line + "    return")
    assert Merge(BRANCH, new, swap(BRANCH, *drift), mode).text() == swap(new, *drift)


def test_a_last_line_without_its_end_never_joins_another(mode):
    new = swap(ENGINE, "release_all_blocks()\n", "release_all_blocks(force=True)")
    assert (
        "no line end" in Merge(ENGINE, new, ENGINE + "        self.closed = True\n", mode).refusal
    )


def test_crlf_files_keep_their_line_ends(mode):
    merge = Merge(ENGINE, INSERTED, ENGINE.replace("\n", "\r\n"), mode)
    assert merge.text() == INSERTED.replace("\n", "\r\n")
