"""One peer's part of its brief."""

from praxist_pipeline.evidence.results import Intent
from praxist_pipeline.missions.lessons import relevant_lessons
from praxist_pipeline.missions.tracks import OWN_TRACK
from praxist_pipeline.peers.approach_wording import approaches_for_peer
from praxist_pipeline.peers.context.inherited import PEER, lessons_text
from praxist_pipeline.peers.lab import Lab
from praxist_pipeline.peers.tools.knowledge import recalled_notes
from praxist_pipeline.peers.tools.records import as_text, diff_text, outcome_text, own_results
from praxist_pipeline.peers.wording import clip, joined, metrics_text, one_line, result_line, section, short
from praxist_pipeline.task.runtimes import ModelRuntime
from praxist_pipeline.task.variants import Variant, is_editable

MAX_PASTED_CHARACTERS = 16_000
MAX_PASTED_FILES = 20
MAX_NAMED_FILES = 30
RESULTS_SHOWN = 12

_INTENTS = {
    Intent.INHERIT: "Improve the parent",
    Intent.EXPLORE: "Try a mechanism that nobody has tried",
    Intent.RESTART: "Start afresh, in a different direction from the best",
    Intent.ABLATE: "Remove parts of the parent to learn which of them matter",
    Intent.COMBINE: "Bring the partner's idea into the parent",
    Intent.REPAIR: "Mend the subject, whose idea has not had a fair test",
    Intent.VALIDATE: "Find out whether the claimed gain holds",
    Intent.CHALLENGE: "Try to refute the claimed mechanism",
}


def own_text(lab: Lab, parent_digest: str | None) -> str:
    assignment, task = lab.assignment, lab.task
    parent = lab.variants.get(parent_digest or assignment.parent)
    goal = lab.track.goal if lab.track.number != OWN_TRACK else ""
    measured = lab.admission.results_of(parent.digest)
    idea = measured[0].result.hypothesis if measured else ""
    about = f"{assignment.family or ''} {goal} {assignment.reason} {idea} {task.objective}"
    lessons = relevant_lessons(lab.research, lab.generation, about, 3 * PEER.lessons, [parent.digest])
    summary = next((item.result.summary for item in measured if item.assessment.eligible), None)
    return joined(
        # Peers often share a parent, so its files lead.
        f"Your parent is {short(parent.digest)}" + (f": {metrics_text(summary.metrics, task)}." if summary else "."),
        (summary and summary.feedback and f"Its feedback: {clip(summary.feedback, 1000)}") or None,
        _files(lab, parent),
        f"You are peer {lab.peer}.",
        _role(lab),
        goal and f"Your track's goal: {one_line(goal, 4000)}",
        f"Assignment ({assignment.intent}): {_INTENTS[assignment.intent]}. {one_line(assignment.reason, 1000)}",
        _cell(lab),
        assignment.partner and _other(lab, "Partner", assignment.partner, parent),
        assignment.subject and _other(lab, "Subject", assignment.subject, parent),
        lessons_text(lessons, lab.inheritance, PEER),
        approaches_for_peer(lab),
        section("Your notes", recalled_notes(lab)),
        _so_far(lab),
        f"Experiments left: {lab.remaining}.",
    )


def _role(lab: Lab) -> str | None:
    roles = lab.task.runtime.roles if isinstance(lab.task.runtime, ModelRuntime) else ()
    if not roles:
        return None
    role = roles[lab.peer % len(roles)]
    return f"Your role: {role.name}. {role.brief}".strip()


def _cell(lab: Lab) -> str | None:
    assignment = lab.assignment
    if not assignment.family:
        return None
    within = f", changing {one_line(', '.join(assignment.surface), 200)}" if assignment.surface else ""
    label = "Your diversity cell is the" if lab.task.quality_diversity.enabled else "Aim for the"
    return f'{label} family "{one_line(assignment.family, 80)}"{within}.'


def _files(lab: Lab, parent: Variant) -> str:
    """A model is spared a call for those that are small. A command-line agent has them in its folder."""
    files = lab.variants.files(parent)
    editable = [path for path in files if is_editable(lab.task, path)]
    pasted: dict[str, str] = {}
    runtime = lab.task.runtime
    # At three or four characters a token, this leaves most of a small model's window free.
    room = min(MAX_PASTED_CHARACTERS, runtime.context_tokens) if isinstance(runtime, ModelRuntime) else 0
    for path in editable if room and len(editable) <= MAX_PASTED_FILES else ():
        text = as_text(lab.variants.read(parent, path) or b"")
        if text is not None and len(text) <= room:
            pasted[path], room = text, room - len(text)
    rest = [path for path in editable if path not in pasted]
    fixed = [path for path in files if not is_editable(lab.task, path)]
    return joined(
        *(f'<file path="{path}">\n{text}</file>' for path, text in pasted.items()),
        _named("Also editable" if pasted else "Editable files", rest),
        _named("Read-only", fixed),
    )


def _named(title: str, paths: list[str]) -> str | None:
    more = f" and {len(paths) - MAX_NAMED_FILES} more" if len(paths) > MAX_NAMED_FILES else ""
    return f"{title}: {one_line(', '.join(paths[:MAX_NAMED_FILES]), 1000)}{more}." if paths else None


def _other(lab: Lab, title: str, digest: str, parent: Variant) -> str:
    measured = lab.admission.results_of(digest)
    changes = diff_text(lab.variants, parent, lab.variants.get(digest), 2000)
    return joined(
        f"{title} {short(digest)}: {one_line(measured[0].result.hypothesis, 300) if measured else ''}",
        outcome_text(lab, measured[-1], 600) if measured else None,
        changes and f"How it differs from your parent:\n{changes}",
    )


def _so_far(lab: Lab) -> str:
    """The assigned repeats and, for an agent that starts afresh each time, its earlier experiments."""
    results = own_results(lab)[-RESULTS_SHOWN:]
    lines = (result_line(item, lab.task, 0 if item.result.replicate else 200) for item in results)
    is_new_work = results and not results[-1].result.replicate
    return joined(
        section("Measured for you in this generation", lines),
        f"The last in full: {outcome_text(lab, results[-1])}" if is_new_work else None,
    )
