"""Ghost text: how often it shows, how often it is right, and how much typing it spares."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence

from cubbylm.corpus.documents import ROLES, Parsed
from cubbylm.evaluation.keystrokes import SAMPLE, sampled_messages
from cubbylm.model import Model
from cubbylm.session import CONFIDENCE


def typed_with_ghosts(message: str, complete: Callable[[str], str]) -> Counter[str]:
    """Ghost text is asked for before each key, and taken for one if the message goes on with it."""
    counts, at = Counter(characters=len(message)), 0
    while at < len(message):
        ghost = complete(message[:at])
        is_right = bool(ghost) and message.startswith(ghost, at)
        counts.update(keys=1, shown=bool(ghost), right=is_right)
        at += len(ghost) if is_right else 1
    return counts


def ghost_figures(
    model: Model,
    documents: Sequence[Parsed],
    confidence: float = CONFIDENCE,
    characters: int = SAMPLE,
) -> dict[str, float]:
    """On the assistant's messages; or on all, if it has none. Rates are from 0 to 1."""
    has_replies = any(role == "assistant" for each in documents for role, _ in each.messages)
    counts: Counter[str] = Counter()
    roles = ("assistant",) if has_replies else ROLES
    for session, role, message in sampled_messages(model, documents, characters, roles):
        complete = functools.partial(session.complete, role=role, confidence=confidence)
        counts.update(typed_with_ghosts(message, complete))
    return {
        "ghost_shown": counts["shown"] / max(counts["keys"], 1),
        "ghost_right": counts["right"] / max(counts["shown"], 1),
        "ghost_savings": (counts["characters"] - counts["keys"]) / max(counts["characters"], 1),
    }
