"""Which file a path means is settled by evidence, or refused."""

import subprocess

import pytest

from tests.support.dists import SOURCE_ONLY
from tests.support.trees import ENGINE, ENVS, PORT, RENAME, contents, diff_of, write

PATCHED = ENVS.replace("8000", "9000")
NEW = "@@ -0,0 +1 @@\n+x = 1\n"


def named(old, new=None):
    return PORT.replace("--- a/vllm/envs.py", f"--- {old}").replace(
        "+++ b/vllm/envs.py", f"+++ {new or old}"
    )


def refused(project, patch, *options, code=1):
    before = contents(project.tree)
    told = project("apply", *options, "-", input=patch, code=code).err
    assert contents(project.tree) == before
    return told


@pytest.mark.parametrize("is_installed", [True, False])
@pytest.mark.parametrize(
    "names",
    [
        ("other/envs.py",),
        ("other.orig/envs.py", "other/envs.py"),
        ("a/other/envs.py", "b/other/envs.py"),
        ("vllm_ascend/envs.py",),
        ("/venv/lib/python3.12/site-packages/other/vllm/envs.py",),
    ],
)
def test_another_packages_file_of_the_same_name(project, names, is_installed):
    write(project.tree, {"vllm-1.0.0.dist-info/METADATA": "Name: vllm\nVersion: 1.0.0\n"})
    write(project.tree, {"other/envs.py": ENVS} if is_installed else {})
    refused(project, named(*names))


@pytest.mark.parametrize("prefix", ["a/", ""])
@pytest.mark.parametrize("path", ["other/vllm/envs.py", "lmcache/integration/vllm/envs.py"])
def test_a_whole_path_that_exists_beside_the_package(project, prefix, path):
    write(project.tree, {path: ENVS})
    refused(project, named(prefix + path))


def test_a_folder_that_is_both_in_the_package_and_beside_it(project):
    write(project.tree, {"vllm/ray/envs.py": ENVS, "ray/envs.py": ENVS})
    assert "could mean" in refused(project, named("a/ray/envs.py", "b/ray/envs.py"))


def test_in_a_checkout_the_whole_path_is_never_cut(project):
    write(project.tree, SOURCE_ONLY | {"tests/vllm/envs.py": ENVS})
    project("apply", "-", input=named("a/tests/vllm/envs.py", "b/tests/vllm/envs.py"), code=None)
    assert project.envs.read_text() == ENVS


@pytest.mark.parametrize(
    "path", ["b/vllm/vllm/fresh/new.py", "b/lmcache/integration/vllm/adapter.py"]
)
def test_a_new_file_with_no_evidence_for_its_folder(project, path):
    refused(project, f"--- /dev/null\n+++ {path}\n{NEW}")


@pytest.mark.parametrize(
    ("names", "copy"),
    [
        (("vllm/envs.py", "vllm/envs_new.py"), {"vllm/envs_new.py": PATCHED}),
        (("envs.py", "envs_new.py"), {"vllm/envs_new.py": PATCHED}),
        (("vllm/envs.py", "vllm/envs.py.mod"), {}),
        (("vllm/envs.py", "vllm/mine.py"), {}),
        (("vllm/old_envs.py", "vllm/envs.py"), {"vllm/old_envs.py": ENVS}),
        (("vllm/envs.py", "/tmp/envs.py"), {}),
        (("before/envs.py", "after/envs.py"), {}),
        (("vllm.orig/envs.py", "vllm/envs.py"), {}),
        (("vllm-1.0.0/vllm/envs.py",), {}),
        (("a/third_party/src/vllm/envs.py", "b/third_party/src/vllm/envs.py"), {}),
    ],
)
def test_names_that_the_tree_settles(project, names, copy):
    write(project.tree, copy)
    project("apply", "-", input=named(*names))
    assert project.envs.read_text() == PATCHED
    assert {path: (project.tree / path).read_text() for path in copy} == copy


def test_two_names_of_unrelated_files_that_both_exist(project):
    write(project.tree, {"vllm/mine.py": PATCHED})
    assert "both exist" in refused(project, named("vllm/envs.py", "vllm/mine.py"))


@pytest.mark.parametrize(
    "patch",
    [
        "diff --git a/vllm/a.py b/vllm/a.py\nnew file mode 100644\n--- /dev/null\n+++ b/vllm/b.py\n"
        + NEW,
        "diff --git a/vllm/other.py b/vllm/other.py\n" + PORT,
        "diff --git a/vllm/envs.py b/vllm/envs.py\nnew file mode 100644\n" + PORT,
        "diff --git a/vllm/envs.py b/vllm/envs.py\ndeleted file mode 100644\n" + PORT,
        "diff --git a/vllm/envs.py b/vllm/envs.py\nold mode 100644\nnew mode \n" + PORT,
        "diff --git a/vllm/envs.py b/vllm/envs.py\nold mode 100644\n" + PORT,
        RENAME.replace("rename from vllm/v1/engine.py", "rename from vllm/envs.py"),
        RENAME + "new file mode 100644\n",
        RENAME + "rename to vllm/v1/third.py\n",
        RENAME + PORT,
        f"--- /dev/null\n+++ b/vllm/my\tfile.py\n{NEW}",
        named("a/vllm/envs.py\tcopy.py", "b/vllm/envs.py\tcopy.py"),
    ],
)
def test_headers_that_contradict_each_other_or_hide_a_tab(project, patch):
    assert "line 1" in refused(project, patch, code=2)


@pytest.mark.parametrize("after_tab", ["", "(revision 12)", "Fri Jan  2 03:04:05 2026", "original"])
def test_what_tools_put_after_a_tab(project, after_tab):
    project(
        "apply", "-", input=named(f"a/vllm/envs.py\t{after_tab}", f"b/vllm/envs.py\t{after_tab}")
    )
    assert project.envs.read_text() == PATCHED


@pytest.mark.parametrize(
    "patch",
    [
        diff_of("vllm/engine.py", ENGINE, None),
        diff_of("vllm/v0/motor.py", ENGINE, None),
        RENAME.replace("v1/engine", "engine").replace("v1/motor", "envs"),
    ],
    ids=["moved", "moved and renamed", "rename"],
)
def test_a_file_to_remove_that_has_only_moved(project, patch):
    assert "seems to be at vllm/v1/engine.py" in refused(project, patch)


def test_a_deletion_under_a_wrong_strip_level(project):
    write(project.tree, SOURCE_ONLY)
    refused(project, diff_of("vllm/v1/engine.py", ENGINE, None), "-p0")


def test_the_base_shows_that_a_renames_target_is_another_file(project, tmp_path):
    base = write(tmp_path / "base", {"vllm/legacy.py": "old = True\n"})
    patch = RENAME.replace("v1/engine", "legacy").replace("v1/motor", "envs")
    assert "another file" in refused(project, patch, "--base", base)


def test_a_removal_that_was_made_is_present(project):
    write(project.tree, {f"vllm/{name}.json": "{}\n" for name in "ab"})
    patch = diff_of("vllm/envs.py", ENVS, None) + diff_of("vllm/a.json", "{}\n", None) + RENAME
    for state in ("applied", "present"):
        assert project("apply", "--json", "-", input=patch).states == {"stdin": state}


def renames(*pairs):
    return "".join(
        f"diff --git a/vllm/{old}.py b/vllm/{new}.py\nsimilarity index 100%\n"
        f"rename from vllm/{old}.py\nrename to vllm/{new}.py\n"
        for old, new in pairs
    )


@pytest.mark.parametrize("pairs", [("ab", "bc"), ("bc", "ab"), ("ab", "ba")])
def test_chains_and_swaps_give_gits_tree(project, tmp_path, pairs):
    files = {"vllm/a.py": "first = 1\n", "vllm/b.py": "second = 2\n"}
    write(project.tree, files)
    theirs = write(tmp_path / "git", {p: c[0] for p, c in contents(project.tree).items() if c})
    base = write(tmp_path / "base", files)
    subprocess.run(["git", "apply"], input=renames(*pairs), text=True, cwd=theirs, check=True)
    for _ in range(2):
        project("apply", "--base", base, "-", input=renames(*pairs))
        assert contents(project.tree) == contents(theirs)


def test_a_swap_with_no_evidence_says_so_and_is_pushed_once(project):
    write(project.tree, {"vllm/a.py": "first = 1\n", "vllm/b.py": "second = 2\n"})
    project.set_series(swap=renames("ab", "ba"))
    project("push", "--strict", code=1)
    assert "swap it back" in project("push", "-a").out
    project("push", "-a")
    assert (project.tree / "vllm/b.py").read_text() == "first = 1\n"


def test_renames_of_two_patches_in_a_row_stay_in_a_row(project):
    write(project.tree, {"vllm/a.py": "first = 1\n"})
    project("apply", "-", input=renames("ab", "bc"))
    assert [path.name for path in project.tree.glob("vllm/?.py")] == ["c.py"]


def test_a_path_that_is_too_deep(project):
    assert "folders deep" in refused(project, f"--- /dev/null\n+++ b/vllm/{'d/' * 1200}a.py\n{NEW}")


def test_comments_and_imports_do_not_show_whose_file_it_is(project):
    write(project.tree, {"vllm/utils.py": "# Licence\nimport os\n"})
    patch = diff_of("lmcache/integration/vllm/utils.py", "# Licence\n", "import x\n# Licence\n")
    refused(project, patch)
