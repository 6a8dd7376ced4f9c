"""Which entries of a folder Git would ignore."""

import re
from dataclasses import dataclass
from pathlib import Path


def glob_regex(glob: str) -> re.Pattern[str] | None:
    """Search a relative path with it. It finds what the glob names, and all that lies below. None if malformed."""
    from pathspec import GitIgnoreSpec  # which commands that only read a research need not load

    try:
        return next((pattern.regex for pattern in GitIgnoreSpec.from_lines([glob]).patterns), None)
    except (ValueError, re.error):
        return None


@dataclass(frozen=True)
class IgnoreRule:
    """Judges one entry. pathspec alone lets "!src" bring back ignored files below src, which Git does not."""

    base: str
    ignores: bool
    folders_only: bool
    name: re.Pattern[str]
    path: re.Pattern[str]
    depth: int | None

    def applies(self, path: str, is_folder: bool) -> bool:
        relative = path[len(self.base) :]
        at_depth = self.depth is None or relative.count("/") == self.depth
        return (is_folder or not self.folders_only) and at_depth and bool(self.path.search(relative))


IgnoreRules = tuple[IgnoreRule, ...]


def rules_of(folder: Path) -> IgnoreRules:
    file = folder / ".gitignore"
    lines = file.read_text("utf-8-sig", "surrogateescape").splitlines() if file.is_file() else []
    return tuple(rule for line in lines if not line.startswith("#") and (rule := _rule(f"{folder}/", line)))


def _rule(base: str, line: str) -> IgnoreRule | None:
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    glob = line.removeprefix("!").removesuffix("/")
    last = glob.rpartition("/")[2]
    anchored = "/" in glob
    name, path = glob_regex(f"/{last}"), glob_regex(f"/{glob.removeprefix('/')}" if anchored else f"**/{glob}")
    if not (last and name and path):
        return None
    depth = glob.removeprefix("/").count("/") if anchored and "**" not in glob.split("/") else None
    return IgnoreRule(base, not line.startswith("!"), line.endswith("/"), name, path, depth)


def inherited_rules(root: Path) -> IgnoreRules:
    """The rules of the enclosing repository, unless they ignore the folder itself: the user asked for it by name."""
    way = [root, *root.parents]
    top = next((position for position, folder in enumerate(way) if (folder / ".git").exists()), 0)
    rules: IgnoreRules = ()
    for folder in reversed(way[:top]):
        rules += rules_of(folder.parent)
        if is_ignored(str(folder), True, rules):
            return ()
    return rules


def is_ignored(path: str, is_folder: bool, rules: IgnoreRules) -> bool:
    name = path.rpartition("/")[2]
    return next(
        (rule.ignores for rule in reversed(rules) if rule.name.search(name) and rule.applies(path, is_folder)), False
    )
