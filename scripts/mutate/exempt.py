"""Mutants that no example can notice, because they are not rules. Each key is the reason."""

EXEMPT = {
    "It only saves work: the code below it gives the same answer.": [
        "by_number._matching_blob_ids: always diff.blob_ids",
        "candidates._rewrapped_blocks: always offsets[end] == match.end()",
        "candidates._rewrapped_blocks: drop not wanted",
        "candidates._rewrapped_blocks: drop wanted not in text",
        "candidates._rewrapped_blocks: never not wanted or wanted not in text",
        "conform.conformed: never not is_crlf and '\\r' not in text and text.isascii()",
        "exact._admitted: never not matches",
        "file.locate_hunks: drop has_drifted",
        "files._holding: always name not in self._files_by_name",
        "files.followed_to_other_files: never not doubtful",
        "hunks._apply_and_mark: always splices",
        "hunks._apply_and_mark: never own and own.path == path",
        "transplant._in_order: drop sections[diff.path] > 1",
    ],
    "Without it a hunk claims its own lines twice, and no hunk conflicts with itself.": [
        "search._edit_by_edit: always place.is_present",
    ],
    "It prevents a crash if candidates explain each other in a circle. No such input is known.": [
        "presence.one_side_per_place: drop places",
    ],
    "It is never None there, which the type checker can't see.": [
        "changed._definitions: always pattern",
        "file.queries_for: drop result.line is not None",
        "files._holding: always file",
        "files._moved_to: drop self.base",
        "files._successors: always (file := read_indexed(self.source, path))",
        "files.followed_to_other_files: drop (renamed := read_indexed(source, ends.pop()))",
        "hunks.locate: always file #2",
        "scope._from_git_heading: always pattern",
        "transplant._section: drop diff.new_mode",
    ],
}
