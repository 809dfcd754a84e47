"""When a difference counts."""

import math
from typing import Any

from cubbylm.compiled.arrays import Array

_LEAST_GAIN = 24  # rows
_Z = 1.96


def paired(ours: Array, theirs: Array) -> dict[str, Any]:
    """From whether each row was right under two arms."""
    gained, lost = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    is_clear = abs(gained - lost) > max(_LEAST_GAIN, 2 * math.sqrt(gained + lost))
    verdict = "no verdict" if not is_clear else "gain" if gained > lost else "loss"
    return {"gained": gained, "lost": lost, "verdict": verdict}


def interval(share: float, rows: int) -> tuple[float, float]:
    """Wilson's, at 95%."""
    spread = _Z**2 / max(rows, 1)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (share + spread / 2 - half) / (1 + spread), (share + spread / 2 + half) / (1 + spread)


def share(hits: Array) -> float:
    return float(hits.mean()) if len(hits) else 0.0
