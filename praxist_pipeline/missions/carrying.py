"""`prax run --from`: carrying a research's retained variants and lessons over to a changed task."""

import difflib
import io
import json
import logging
from dataclasses import dataclass, field
from itertools import pairwise

from praxist_pipeline.errors import InvalidInput
from praxist_pipeline.missions.lessons import copy_lessons
from praxist_pipeline.missions.steering import MAX_TEXT_CHARACTERS, submit, tainted
from praxist_pipeline.retention.incubator import Incubator
from praxist_pipeline.retention.standings import Standing
from praxist_pipeline.store.inheritance import baseline_evidence, current_frontier
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.schema import PARAMETERS_FILE
from praxist_pipeline.task.variants import EditRefused, Variant, parameters_file

logger = logging.getLogger(__name__)


def carry_over(old: Research, new: Research) -> None:
    """Safe to repeat: `origin` is set last, and each step before it happens once."""
    row = new.row()
    # After a failed baseline the task is frozen again, and the variants must be fitted to that one.
    if row.origin == old.name and baseline_evidence(new, new.task()):
        return
    if row.origin not in (None, old.name) or new.committed():
        started = f"was started from {row.origin}" if row.origin else "has committed generations"
        raise InvalidInput(f"{new.name} {started}. --from starts a new research, so give that another --name.")
    source, target = Variants(old, old.task()), Variants(new, new.task())
    retained, flagged, carried = _retained(source), tainted(old), set()
    for standing in retained:
        if ancestor := flagged.get(standing.variant):  # the new research could not flag it
            logger.warning(
                "%s of %s is not carried over: it descends from %s, which was retracted. If it is sound, check it out "
                "and submit it.",
                *(standing.variant[:12], old.name, ancestor[:12]),
            )
            continue
        rebase = _Rebase(source, target, source.get(standing.variant))
        variant, name = rebase.onto_the_new_baseline(), f"{standing.variant[:12]} of {old.name}"
        for misfit in rebase.left_out:
            logger.warning("%s: left out %s", name, misfit)
        if variant.digest == target.baseline.digest:
            logger.warning("%s is not carried over: nothing of it differs from the new baseline.", name)
        elif variant.digest not in new.retracted():
            partly = " in part" if rebase.left_out else ""
            hypothesis = f"Carried over{partly} from {name}. {standing.hypothesis}"
            submit(target, variant, hypothesis[:MAX_TEXT_CHARACTERS])
            carried.add(variant.digest)
    copy_lessons(old, new)
    with new.store.write() as session:
        new.lock(session).origin = old.name
    logger.info("Carried over %d of the %d variants that %s retains.", len(carried), len(retained), old.name)


def _retained(variants: Variants) -> list[Standing]:
    """The best first, then the two lanes that hold parents."""
    research = variants.research
    frontier = current_frontier(research, variants.task)
    if frontier is None:
        return []
    incubator = research.decided(research.committed() - 1, Incubator).without(research.retracted())
    held = {each.variant: each for each in (frontier.best, *frontier.members, *incubator.members) if each}
    return [standing for digest, standing in held.items() if digest != frontier.baseline.variant]


@dataclass
class _Rebase:
    source: Variants
    target: Variants
    variant: Variant
    left_out: list[str] = field(default_factory=list)

    def onto_the_new_baseline(self) -> Variant:
        rebased = self.target.baseline
        for path, ref in self.variant.changes.items():
            before = self.source.ref(self.source.baseline, path)
            mode = {path: ref.executable} if ref and (before is None or before.executable != ref.executable) else {}
            try:
                rebased = self.target.derive(rebased, {path: self._content(path)}, mode)
            except EditRefused as refusal:
                self.left_out.append(f"its change to {path}. {refusal}")
        return rebased

    def _content(self, path: str) -> bytes | None:
        base, own = self.source.read(self.source.baseline, path), self.source.read(self.variant, path)
        current = self.target.read(self.target.baseline, path)
        if path == PARAMETERS_FILE and self.target.task.parameters and own and current:
            return self._parameters(base, own, current)
        if current in (base, own):
            return own
        if base is None or own is None or current is None or (merged := merge_lines(base, own, current)) is None:
            raise EditRefused("The new baseline changes the same lines.")
        return merged

    def _parameters(self, base: bytes | None, own: bytes, current: bytes) -> bytes:
        """The variant's own values, where the new task still allows them."""
        declared, defaults = self.target.task.parameters, json.loads(current)
        try:
            before, written = {**json.loads(base or b"{}")}, {**json.loads(own)}
        except (ValueError, TypeError, RecursionError):
            raise EditRefused("It is not a JSON object.") from None
        values = dict(defaults)
        for name, value in written.items():
            was_chosen = name in self.variant.parameters or name not in before or before[name] != value
            is_gone = name in before and name not in defaults
            if was_chosen and (is_gone or (name in declared and not declared[name].admits(value))):
                self.left_out.append(f"{name} = {json.dumps(value)}, which the new task does not allow.")
            elif was_chosen:
                values[name] = value
        return current if values == defaults else own if values == written else parameters_file(values)


def merge_lines(base: bytes, one: bytes, other: bytes) -> bytes | None:
    """Both sets of changes to `base`. None if they touch the same or neighbouring lines."""
    if any(b"\0" in content for content in (base, one, other)):
        return None
    lines = io.BytesIO(base).readlines()
    edits = sorted({*_edits(lines, one), *_edits(lines, other)})
    if any(start <= end for (_, end, _), (start, _, _) in pairwise(edits)):
        return None
    for start, end, replacement in reversed(edits):
        lines[start:end] = [replacement]
    return b"".join(lines)


def _edits(lines: list[bytes], changed: bytes) -> list[tuple[int, int, bytes]]:
    new = io.BytesIO(changed).readlines()
    steps = difflib.SequenceMatcher(None, lines, new).get_opcodes()
    return [(start, end, b"".join(new[first:last])) for how, start, end, first, last in steps if how != "equal"]
