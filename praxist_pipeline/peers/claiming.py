"""A peer's dealings with the approach registry, whatever its runtime."""

import logging
import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from praxist_pipeline.evidence.results import Intent
from praxist_pipeline.missions.approach_claims import MAX_TITLE_CHARACTERS, Claim, Judge, claim_approach, judge_locally
from praxist_pipeline.missions.approaches import MAX_TEXT_CHARACTERS, Agent, RegistryRefusal, held_by
from praxist_pipeline.missions.lessons import record_lesson
from praxist_pipeline.missions.similarity.embedding import NoEmbeddings
from praxist_pipeline.missions.similarity.judge import Idea
from praxist_pipeline.peers.wording import clip

if TYPE_CHECKING:
    from praxist_pipeline.peers.lab import Lab, Proposal

UNAVAILABLE = "The approach registry has no embedding model on this machine, so work goes on without claims."

logger = logging.getLogger(__name__)


def agent_of(lab: "Lab") -> Agent:
    return Agent(lab.generation, lab.track.number, lab.peer)


def uses_registry(lab: "Lab") -> bool:
    """Not by default for someone working alone, who then needs no embedding model and pays for no tool."""
    if lab.task.approaches.enabled is not None:
        return lab.task.approaches.enabled
    return lab.task.rounds == "manual" or lab.admission.has_added_tracks


async def claim(lab: "Lab", key: str, idea: Idea, *, automatic: bool = False) -> Claim:
    judge: Judge = judge_locally
    if lab.task.approaches.judge == "model":
        from praxist_pipeline.peers.approach_judge import model_judge

        judge = model_judge(lab)
    try:
        async with lab.admission.alongside():
            return await claim_approach(lab.research, agent_of(lab), key, idea, judge=judge, automatic=automatic)
    except NoEmbeddings as cause:
        if lab.task.approaches.enabled:
            raise
        # The task did not ask for the registry, and no result depends on it.
        _warn_once(f"{UNAVAILABLE} {cause}")
        record_lesson(lab.research, lab.generation, "platform", UNAVAILABLE, lab.track.number)
        raise RegistryRefusal(UNAVAILABLE) from None


@cache
def _warn_once(text: str) -> None:
    logger.warning("%s", text)


async def claim_by_hypothesis(lab: "Lab", proposal: "Proposal") -> None:
    """For a peer that holds no approach. If it is refused the experiment still runs, since it is paid for."""
    if proposal.intent is Intent.VALIDATE or not uses_registry(lab):
        return
    with lab.research.store.read() as session:
        if held_by(session, lab.research, agent_of(lab)) is not None:
            return
    description = " ".join(proposal.hypothesis[:MAX_TEXT_CHARACTERS].split())
    title = clip(re.split(r"(?<=[.!?]) ", description, maxsplit=1)[0], MAX_TITLE_CHARACTERS)
    with suppress(RegistryRefusal):
        await claim(lab, proposal.key, Idea(title, description), automatic=True)
