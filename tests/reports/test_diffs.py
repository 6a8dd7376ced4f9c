import subprocess
import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from praxist_pipeline.reports.diffs import File, file_patch, portable_patch
from praxist_pipeline.reports.page.hunks import hunks

PATHS = ["a.py", "my model/é è.txt", 'odd "name"\\.txt', "tab\there", "new\nline", "ends with space ", "-rf"]
PIECES = [b"x", b"y\n", b"\n", b"\r\n", b"\r", b"\0", b"\xff", b"-- a\n", b"\\ No newline\n", "é\n".encode(), b" \n"]
contents = st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join)
trees = st.dictionaries(st.sampled_from(PATHS), st.builds(File, contents, st.booleans()))


def write_tree(folder, tree):
    for name, file in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(file.content)
        (folder / name).chmod(0o755 if file.executable else 0o644)


def read_tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): File(path.read_bytes(), bool(path.stat().st_mode & 0o100)) for path in files}


@settings(max_examples=50, derandomize=True, deadline=None)
@given(trees, trees)
@example({"a": File(b"")}, {"b c": File(b"")})
@example({"a": File(b"1\r\n2\r\n")}, {"a": File(b"1\r\n3")})
@example({"a": File(b"same")}, {"a": File(b"same", True)})
@example({"a": File(bytes(range(256)) * 9)}, {"a": File(bytes(range(255, -1, -1)))})
@example({"a": File(b"file\n"), "b/c": File(b"1\n")}, {"a/b": File(b"folder\n"), "b": File(b"2\n")})
def test_git_applies_the_patch_in_both_directions(old, new):
    patch = b"".join(file_patch(path, old.get(path), new.get(path)) for path in sorted({*old, *new}))
    assert bool(patch) == (old != new)
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(Path(scratch), old)
        for options, expected in (([], new), (["--reverse"], old)) if patch else ():
            subprocess.run(["git", "apply", "--whitespace=nowarn", *options], input=patch, cwd=scratch, check=True)
            assert read_tree(Path(scratch)) == expected


text_trees = st.dictionaries(st.sampled_from(PATHS), contents.map(lambda text: File(b"x" + text.replace(b"\0", b""))))


@settings(max_examples=40)
@given(text_trees, text_trees)
@example({"run.sh": File(b"1\n", True)}, {"run.sh": File(b"2\n", True)})
def test_a_patch_of_text_files_applies_in_a_subfolder_of_a_repository(old, new):
    patch = portable_patch({path: (old.get(path), new.get(path)) for path in sorted({*old, *new})})
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["git", "init", "-q", "--template="], cwd=scratch, check=True)
        (folder := Path(scratch, "my task", "baseline")).mkdir(parents=True)
        write_tree(folder, old)
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=old != new)
        assert read_tree(folder) == new


lines = st.lists(st.sampled_from(["\n", "a\n", "b\r\n", "é\rc\n", "-- d\n", "e"]), max_size=40)
edits = st.lists(st.tuples(st.integers(0, 90), st.integers(0, 5), lines), min_size=1, max_size=4)


@settings(max_examples=80)
@given(lines, edits)
def test_the_hunks_of_a_page_turn_the_parent_into_the_variant(start, edits):
    old = [*start, *(f"{number}\n" for number in range(40)), *start]
    new = list(old)
    for at, removed, added in edits:
        new[at : at + removed] = added
    before, after = ("".join(side).encode() for side in (old, new))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "f").write_bytes(before)
        patch = f"--- a/f\n+++ b/f\n{hunks(before, after)}".encode()
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=scratch, check=before != after)
        assert Path(scratch, "f").read_bytes() == after


def test_a_line_between_two_close_edits_is_not_shown_as_changed():
    assert hunks(b"a\nb\nc\nd\ne\nf\n", b"A\nb\nC\nd\ne\nf\n") == "@@ -1,6 +1,6 @@\n-a\n+A\n b\n-c\n+C\n d\n e\n f\n"
