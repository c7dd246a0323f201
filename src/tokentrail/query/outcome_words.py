"""Plain words for outcomes and track records."""

from tokentrail.query.answers import OutcomeView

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
