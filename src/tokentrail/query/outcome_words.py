"""Plain words for outcomes and track records."""

from tokentrail.query.answers import OutcomeView, TrackRecord
from tokentrail.query.words import counted

_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_VERDICTS = {True: "graduated", False: "not graduated", None: "outcome unknown"}


def dollars(amount: float) -> str:
    """Such as $4.1k or $655k. It is rounded down, so that a lower bound stays one."""
    size, unit = next((each for each in _UNITS if amount >= each[0]), (1, ""))
    tenths = int(amount * 10 // size)
    return f"${tenths / 10:g}{unit}" if unit and tenths < 100 else f"${tenths // 10:,}{unit}"


def outcome(found: OutcomeView | None) -> str:
    """Such as `graduated, peak ≥ $655k`."""
    verdict = _VERDICTS[found.graduated if found else None]
    if found is None or found.peak_mcap_usd is None:
        return verdict
    return f"{verdict}, peak ≥ {dollars(found.peak_mcap_usd)}"


def outcome_cell(found: OutcomeView | None) -> str:
    """The same under a heading that says "outcome"."""
    return outcome(found).removeprefix("outcome ")


def track_record(record: TrackRecord, noun: str) -> str:
    """Such as `7 earlier tokens: 0 graduated, best $41k, 2 unknown`."""
    if not record.tokens:
        return f"no {noun}s on record"
    head = counted(record.tokens, noun)
    if record.counted < record.tokens:
        head = f"the latest {record.counted:,} of {head}"
    facts = [] if record.graduated is None else [f"{record.graduated:,} graduated"]
    if record.best_peak_usd is not None:
        facts.append(f"best {dollars(record.best_peak_usd)}")
    if record.unknown:
        facts.append("graduation unknown" if record.graduated is None else f"{record.unknown:,} unknown")
    return f"{head}: {', '.join(facts)}"
