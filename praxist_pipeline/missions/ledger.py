"""The one reservation ledger, for a research's budget and for users' credits.

Entries are only ever added, and each happens once per key. Locks are taken in one order: spend, fund, account.
"""

import math
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import bindparam, update
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from praxist_pipeline.errors import PraxError
from praxist_pipeline.missions.costs import Cost, Limit
from praxist_pipeline.store.queries import as_dicts, in_chunks, insert_new
from praxist_pipeline.store.research import Research
from praxist_pipeline.store.tables.base import now
from praxist_pipeline.store.tables.money import AccountRow, FundRow, LedgerRow, SpendRow

MICRO_USD_PER_CREDIT = 10_000
# The purpose of a round report's entries.
REPORT = "report"


class Entry(StrEnum):
    GRANT = "grant"
    RESERVE = "reserve"
    SETTLE = "settle"
    RELEASE = "release"


@dataclass(frozen=True)
class Payer:
    research: str
    generation: int
    track: int | None = None
    fund: str | None = None


class InsufficientCredits(PraxError):
    """The user's balance does not cover the reservation."""


class OverBudget(Exception):
    def __init__(self, *, fund: bool, for_now: bool) -> None:
        super().__init__("the reserved credits are used up" if fund else "the budget is used up")
        self.fund = fund
        """The track's credits are short, rather than the research's budget."""
        self.for_now = for_now
        """It may fit once the calls in flight are settled."""


def _enter(session: Session, key: str, kind: Entry, purpose: str, **values: Any) -> bool:
    return insert_new(session, LedgerRow, key=key, kind=kind.value, purpose=purpose, created_at=now(), **values)


_SPEND = SpendRow.table().c
_TOTALS = [name for name in SpendRow.model_fields if name != "research"]
_LOCK_SPEND = SpendRow.table().select().where(_SPEND.research == bindparam("of")).with_for_update()
_ADD_TO_SPEND = (
    update(SpendRow.table())
    .where(_SPEND.research == bindparam("of"))
    .values({name: _SPEND[name] + bindparam(f"more_{name}") for name in _TOTALS})
)


def _lock_spend(session: Session, payer: Payer) -> Any:
    return session.connection().execute(_LOCK_SPEND, {"of": payer.research}).one()


def _add_to_spend(session: Session, payer: Payer, **more: int) -> None:
    amounts = {f"more_{name}": more.get(name, 0) for name in _TOTALS}
    session.connection().execute(_ADD_TO_SPEND, {"of": payer.research, **amounts})


def _account(session: Session, user: str) -> AccountRow:
    insert_new(session, AccountRow, user=user)
    return session.get_one(AccountRow, user, with_for_update=True)


def _fund(session: Session, key: str | None) -> FundRow | None:
    fund = session.get(FundRow, key, with_for_update=True) if key else None
    return None if fund is None or fund.closed else fund


def whole_credits(micro_usd: int) -> int:
    return -(-micro_usd // MICRO_USD_PER_CREDIT)


def fund_left(fund: FundRow) -> int:
    """In micro-dollars, before what calls in flight hold."""
    return 0 if fund.closed else fund.credits * MICRO_USD_PER_CREDIT - fund.used_micro_usd


def grant(session: Session, user: str, credits: int) -> None:
    _account(session, user).available += credits
    _enter(session, f"grant:{secrets.token_hex(16)}", Entry.GRANT, "grant", user=user, credits=credits)


def open_fund(session: Session, payer: Payer, user: str, credits: int, purpose: str) -> None:
    assert payer.fund is not None
    account = _account(session, user)
    if account.available < credits:
        raise InsufficientCredits(f"This needs {credits} credits, and {user} has {account.available} available.")
    if _enter(session, payer.fund, Entry.RESERVE, purpose, user=user, credits=credits, **vars(payer)):
        account.available -= credits
        account.reserved += credits
        session.add(FundRow(key=payer.fund, user=user, credits=credits))


def charge_at_least(session: Session, payer: Payer, credits: int, purpose: str) -> None:
    """A minimum charge. It is no spending of the research's, so its budget does not count it."""
    fund = _fund(session, payer.fund)
    missing = min(credits, fund.credits) - whole_credits(fund.used_micro_usd) if fund else 0
    if fund and missing > 0:
        fund.used_micro_usd = min(credits, fund.credits) * MICRO_USD_PER_CREDIT
        _account(session, fund.user).reserved -= missing
        _enter(session, fund.key, Entry.SETTLE, purpose, user=fund.user, credits=missing, **vars(payer))


def close_fund(session: Session, payer: Payer, purpose: str) -> None:
    """Release what was not used."""
    if fund := _fund(session, payer.fund):
        unused = fund.credits - whole_credits(fund.used_micro_usd)
        account = _account(session, fund.user)
        account.reserved -= unused
        account.available += unused
        fund.closed = True
        _enter(session, fund.key, Entry.RELEASE, purpose, user=fund.user, credits=unused, **vars(payer))


def reserve(session: Session, key: str, payer: Payer, worst: Cost, limit: Limit, purpose: str) -> None:
    """Hold a call's worst case before it is made. Raises OverBudget."""
    spend = _lock_spend(session, payer)
    fund = _fund(session, payer.fund)
    bounds = [
        (False, limit.micro_usd, spend.micro_usd + worst.micro_usd, spend.reserved_micro_usd),
        (False, limit.tokens, spend.tokens + worst.tokens, spend.reserved_tokens),
    ]
    if payer.fund:
        # An empty fund affords not even a call that is free to it: what came of that could not be evaluated.
        left = fund_left(fund) if fund else 0
        bounds.append((True, left or -1, worst.micro_usd, fund.held_micro_usd if fund else 0))
    for for_now in (False, True):
        for of_fund, cap, needed, held in bounds:
            if cap is not None and needed + held * for_now > cap:
                raise OverBudget(fund=of_fund, for_now=for_now)
    if _enter(session, key, Entry.RESERVE, purpose, **vars(payer), **vars(worst)):
        _add_to_spend(session, payer, reserved_micro_usd=worst.micro_usd, reserved_tokens=worst.tokens)
        if fund:
            fund.held_micro_usd += worst.micro_usd


def settle(
    session: Session,
    key: str,
    payer: Payer,
    cost: Cost,
    purpose: str,
    *,
    held: Cost = Cost(),  # noqa: B008
    credits_per_minute: float = 0,
) -> None:
    """Charge what an attempt or a call cost, once, and let go of what `reserve` held for it."""
    if payer.fund:
        _lock_spend(session, payer)
    fund = _fund(session, payer.fund)
    used = credits = 0
    if fund:
        for_time = math.ceil(cost.evaluator_ms / 60_000 * credits_per_minute * MICRO_USD_PER_CREDIT)
        # An evaluation may outlast the credits. The user never pays more than was reserved.
        used = min(cost.micro_usd + for_time, fund_left(fund))
        credits = whole_credits(fund.used_micro_usd + used) - whole_credits(fund.used_micro_usd)
    user = fund.user if fund else None
    if not _enter(session, key, Entry.SETTLE, purpose, user=user, credits=credits, **vars(payer), **vars(cost)):
        return
    _add_to_spend(
        session,
        payer,
        micro_usd=cost.micro_usd,
        tokens=cost.tokens,
        evaluator_ms=cost.evaluator_ms,
        reserved_micro_usd=-held.micro_usd,
        reserved_tokens=-held.tokens,
        unknown_costs=int(not cost.cost_known),
    )
    if fund:
        fund.used_micro_usd += used
        fund.held_micro_usd -= held.micro_usd
        _account(session, fund.user).reserved -= credits


def settle_interrupted_calls(research: Research, generation: int) -> None:
    """For the lease's owner. A round report's call may be in flight elsewhere, so it is left to its writer."""
    own = LedgerRow.generation == generation, col(LedgerRow.sealed_in).is_(None), LedgerRow.purpose != REPORT
    _settle_at_worst(research, "interrupted call", *own)


def settle_interrupted_report(research: Research, generation: int) -> None:
    """For the one process that is writing the research's round reports."""
    _settle_at_worst(research, REPORT, LedgerRow.generation == generation, LedgerRow.purpose == REPORT)


def _settle_at_worst(research: Research, purpose: str, *conditions: Any) -> None:
    """A call that was in flight when its owner died may have been billed, so it counts at its worst case."""
    settlement = aliased(LedgerRow)
    settled = select(settlement.id).where(settlement.key == LedgerRow.key, settlement.kind == Entry.SETTLE).exists()
    calls = LedgerRow.kind == Entry.RESERVE, col(LedgerRow.key).is_distinct_from(LedgerRow.fund)
    query = select(LedgerRow).where(LedgerRow.research == research.name, *calls, *conditions, ~settled)
    with research.store.write() as session:
        for entry in session.exec(query).all():
            worst = Cost(entry.micro_usd, entry.tokens, cost_known=entry.cost_known)
            payer = Payer(research.name, entry.generation or 0, entry.track, entry.fund)
            settle(session, entry.key, payer, worst, purpose, held=worst)


def spent(research: Research) -> SpendRow:
    with research.store.read() as session:
        return session.get_one(SpendRow, research.name)


def credits_charged(session: Session, funds: Collection[str]) -> dict[str, int]:
    """So far, by fund."""
    return {
        fund.key: whole_credits(fund.used_micro_usd)
        for chunk in in_chunks(funds)
        for fund in session.exec(select(FundRow).where(col(FundRow.key).in_(chunk)))
    }


def ledger_rows(research: Research, *conditions: Any) -> list[dict[str, Any]]:
    """In the order of entry. Grants belong to no research, so they are not among them."""
    entry = LedgerRow.table().c
    query = select(*(entry[name] for name in LedgerRow.model_fields if name != "sealed_in"))
    rows = research.store.fetch(query.where(entry.research == research.name, *conditions).order_by(entry.id))
    return [row | {"created_at": row["created_at"].isoformat()} for row in as_dicts(rows)]
