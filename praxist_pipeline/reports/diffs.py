"""Differences between variants, as patches that `git apply` takes."""

import base64
import difflib
import hashlib
import io
import re
import string
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.variants import Variant

MAX_TEXT_BYTES = 4 << 20
"""Matching lines can take quadratic time, so a larger file is replaced whole."""
_LINE_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()
_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f\x7f"\\]')


class File(NamedTuple):
    content: bytes
    executable: bool = False

    @property
    def mode(self) -> bytes:
        return b"100755" if self.executable else b"100644"


def unified_diff(variants: Variants, old: Variant, new: Variant) -> bytes:
    """Paths are relative to the baseline folder. Empty if the two hold the same files."""
    return b"".join(
        file_patch(path, stored_file(variants, old, path), stored_file(variants, new, path))
        for path in changed_paths(variants, old, new)
    )


def changed_paths(variants: Variants, old: Variant, new: Variant) -> list[str]:
    return sorted(path for path in {*old.changes, *new.changes} if variants.ref(old, path) != variants.ref(new, path))


def stored_file(variants: Variants, variant: Variant, path: str) -> File | None:
    ref, content = variants.ref(variant, path), variants.read(variant, path)
    return None if ref is None or content is None else File(content, ref.executable)


def portable_patch(changes: Mapping[str, tuple[File | None, File | None]]) -> bytes:
    """Without Git's headers where it can do without them.

    In a subfolder of a repository, `git apply` reads the paths of such a patch from that folder. It reads those
    under a Git header from the repository's root, and silently skips them.
    """
    if all(_is_plain(old, new) for old, new in changes.values()):
        return b"".join(line for path, (old, new) in changes.items() for line in _hunks(path, old, new))
    return b"".join(file_patch(path, old, new) for path, (old, new) in changes.items())


def _is_plain(old: File | None, new: File | None) -> bool:
    keeps_mode = new is None or new.executable == (old is not None and old.executable)
    return keeps_mode and all(file.content and not _is_binary(file.content) for file in (old, new) if file)


def _is_binary(content: bytes) -> bool:
    return b"\0" in content or len(content) > MAX_TEXT_BYTES


def file_patch(path: str, old: File | None, new: File | None) -> bytes:
    """None stands for a file that is not there."""
    if old == new:
        return b""
    before, after = old.content if old else b"", new.content if new else b""
    lines = [file_header(path, old, new)]
    if old is None or new is None or before != after:
        lines.append(b"index %s..%s\n" % (_object_id(old), _object_id(new)))
    if before == after:
        return b"".join(lines)
    if _is_binary(before) or _is_binary(after):
        return b"".join([*lines, b"GIT binary patch\n", *_literal(after), *_literal(before)])
    return b"".join([*lines, *_hunks(path, old, new)])


def file_header(path: str, old: File | None, new: File | None) -> bytes:
    return b"diff --git %s %s\n%s" % (_name("a", path), _name("b", path), _modes(old, new))


def _name(side: str, path: str) -> bytes:
    name = f"{side}/{path}".encode()
    escaped = _NEEDS_QUOTES.sub(lambda found: b"\\%03o" % found[0][0], name)
    return name if escaped == name else b'"%s"' % escaped


def _label(side: str, path: str, file: File | None) -> bytes:
    # The tab tells `patch` where a name with spaces ends.
    return _name(side, path) + (b"\t" if " " in path else b"") if file else b"/dev/null"


def _modes(old: File | None, new: File | None) -> bytes:
    if old and new:
        return b"" if old.mode == new.mode else b"old mode %s\nnew mode %s\n" % (old.mode, new.mode)
    return b"".join(b"%s file mode %s\n" % (how, file.mode) for how, file in ((b"deleted", old), (b"new", new)) if file)


def _object_id(file: File | None) -> bytes:
    if file is None:
        return b"0" * 40
    return hashlib.sha1(b"blob %d\0%s" % (len(file.content), file.content), usedforsecurity=False).hexdigest().encode()


def _hunks(path: str, old: File | None, new: File | None) -> Iterator[bytes]:
    # Not splitlines, which also breaks at a lone carriage return.
    before, after = (io.BytesIO(file.content if file else b"").readlines() for file in (old, new))
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, _label("a", path, old), _label("b", path, new)):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _literal(content: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(content)
    packed = zlib.compress(content)
    for start in range(0, len(packed), len(_LINE_LENGTHS)):
        piece = packed[start : start + len(_LINE_LENGTHS)]
        yield b"%c%s\n" % (_LINE_LENGTHS[len(piece) - 1], base64.b85encode(piece, pad=True))
    yield b"\n"
