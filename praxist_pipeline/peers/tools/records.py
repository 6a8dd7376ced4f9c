"""The record as a peer may see it. Confirmation stays out, so that it cannot steer the search."""

import difflib
import re
from collections.abc import Sequence

from praxist_pipeline.errors import NotFound
from praxist_pipeline.evidence.findings import Finding, finding_id, is_sound, parent_metrics
from praxist_pipeline.evidence.maturity import Evidence
from praxist_pipeline.evidence.results import Status
from praxist_pipeline.peers.lab import Lab
from praxist_pipeline.peers.tools.tool import Arguments, Refused, Tool
from praxist_pipeline.peers.wording import (
    clip,
    clip_middle,
    joined,
    metrics_text,
    one_line,
    result_line,
    section,
    short,
)
from praxist_pipeline.store.evidence import FINDING, NOT_CONFIRMATION, RESULT, read_evidence, read_findings
from praxist_pipeline.store.variants import Variants
from praxist_pipeline.task.variants import Variant

ID = re.compile(r"([fp]-)?[0-9a-f]{4,64}")
MAX_DIFFED_LINES = 3000
MAX_DIFFED_FILES = 10


def own_results(lab: Lab) -> list[Evidence]:
    """In the order in which this peer submitted them."""
    ids = [row.result for row in lab.submissions.values() if row.result]
    found = {item.result.id: item for item in read_evidence(lab.research, lab.task, RESULT.id.in_(ids[-500:]))}
    return [found[one] for one in ids if one in found and found[one].result.status is not Status.UNRESOLVED]


def find_result(lab: Lab, name: str) -> Evidence | None:
    """By its own id or its automatic finding's."""
    found = read_evidence(lab.research, lab.task, RESULT.id == name.removeprefix("f-"), NOT_CONFIRMATION)
    return next((item for item in found if item.result.status is not Status.UNRESOLVED), None)


def find_variant(lab: Lab, name: str | None) -> Variant:
    """By the start of its digest or the id of one of its results. Default: the assigned parent."""
    name = (name or "").strip() or lab.assignment.parent
    if name == "baseline":
        return lab.variants.baseline
    if ID.fullmatch(name):
        try:
            return lab.variants.get(name)
        except NotFound:
            if (evidence := find_result(lab, name)) and evidence.result.variant:
                return lab.variants.get(evidence.result.variant)
    raise Refused(f"No variant is known as {name[:70]!r}. Your assigned parent is {short(lab.assignment.parent)}.")


def outcome_text(lab: Lab, evidence: Evidence, detail: int = 1500) -> str:
    """The metrics against the parent's, the evaluator's feedback and the end of any error."""
    result, summary = evidence.result, evidence.result.summary
    head = f"result {result.id}, variant {short(result.variant)} at {result.stage}: {result.status}"
    if summary is None:
        return joined(head, clip_middle(result.error or "", detail))
    of_parent = {parent: lab.admission.results_of(parent) for parent in result.parents[:1]}
    reference = parent_metrics(result, of_parent, lab.task)
    against = f" against {short(result.parents[0])}" if reference and is_sound(result) else ""
    return joined(
        head,
        metrics_text(summary.metrics, lab.task, reference if against else None) + against,
        evidence.assessment.barred and f"Not eligible: {evidence.assessment.barred}.",
        section("Caveats", (one_line(caveat, 200) for caveat in summary.caveats[:5])),
        summary.feedback and f"Feedback: {clip(summary.feedback, detail)}",
    )


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    return None if b"\0" in content[:8192] else content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def diff_text(variants: Variants, before: Variant, after: Variant, limit: int) -> str:
    paths = sorted({*before.changes, *after.changes})
    paths = [path for path in paths if variants.ref(before, path) != variants.ref(after, path)]
    parts = []
    for path in paths[:MAX_DIFFED_FILES]:
        texts = [as_text(variants.read(side, path) or b"") for side in (before, after)]
        old, new = ((text or "").splitlines() for text in texts)
        if None in texts or max(len(old), len(new)) > MAX_DIFFED_LINES:
            parts.append(f"{path} differs; it is binary or too long to compare here.")
        else:
            parts.extend(difflib.unified_diff(old, new, path, path, n=1, lineterm=""))
    more = len(paths) - MAX_DIFFED_FILES
    return joined(clip("\n".join(parts), limit), f"{more} more files differ." if more > 0 else None)


def finding_line(finding: Finding, limit: int = 200) -> str:
    return f"{finding.id} ({finding.valence}, generation {finding.generation}): {one_line(finding.mechanism, limit)}"


class Inspect(Arguments):
    id: str


async def _inspect(lab: Lab, asked: Inspect, key: str) -> str:
    name = asked.id.strip()
    if name != "baseline" and not ID.fullmatch(name):
        raise Refused("Give the id of a result, a finding or a variant.")
    if findings := read_findings(lab.research, FINDING.id == name):
        return _about_finding(lab, findings[0])
    if evidence := find_result(lab, name):
        return _about_result(lab, evidence)
    every = lab.admission.results_of(find_variant(lab, name).digest)
    if not every:
        return "That variant has no result yet."
    return joined(_about_result(lab, every[0]), _other_results(lab, every[1:]))


def _about_finding(lab: Lab, finding: Finding) -> str:
    evidence = find_result(lab, finding.result) if finding.result else None
    ratios = f"Its author's own ratios: effort {finding.effort_ratio}, coverage {finding.coverage_ratio}."
    return joined(
        finding_line(finding, 1500),
        section("Limitations", (one_line(text, 200) for text in finding.limitations[:5])),
        finding.follow_up and f"Follow-up: {one_line(finding.follow_up, 300)}",
        finding.supports and f"Supports {finding.supports}.",
        finding.challenges and f"Challenges {finding.challenges}.",
        _about_result(lab, evidence) if evidence else ratios,
    )


def _about_result(lab: Lab, evidence: Evidence) -> str:
    result = evidence.result
    changes = None
    if result.variant and result.parents:
        parent, variant = lab.variants.get(result.parents[0]), lab.variants.get(result.variant)
        changes = f"Changes from {short(parent.digest)}:\n{diff_text(lab.variants, parent, variant, 4000)}"
    own_finding = finding_id(result.id)
    about = (FINDING.result == result.id) | (FINDING.supports == own_finding) | (FINDING.challenges == own_finding)
    remarks = read_findings(lab.research, about, FINDING.automatic.is_(False))
    return joined(
        "This variant was retracted." if result.variant in lab.retracted else None,
        outcome_text(lab, evidence, 4000),
        f"Hypothesis (generation {result.generation}): {one_line(result.hypothesis, 1000)}",
        section("Findings about it", map(finding_line, remarks[-5:])),
        changes,
    )


def _other_results(lab: Lab, others: Sequence[Evidence]) -> str:
    return section("Its other results", (result_line(item, lab.task, 0) for item in others[-8:]))


INSPECT = Tool("inspect", "Show a result, finding or variant in full, with its diff.", Inspect, _inspect)
