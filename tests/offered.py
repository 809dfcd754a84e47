"""What a session would put before its typist, by each of its ways."""

import cubbylm


def taught(*documents):
    profile = cubbylm.Profile()
    profile.learn_all(documents)
    return profile


def words(session, draft, k=3):
    return [each.text for each in session.suggest(draft, k)]


def accepted(session, draft, k=3):
    return [draft[: each.start] + each.text for each in session.suggest(draft, k)]


def generated(session, draft, seed=None):
    return draft + "".join(token.text for token in session.generate(draft, 16, seed))


def scanned(session, draft, most=20):
    """The draft, and then the likeliest letter each time."""
    for _ in range(most):
        draft += next(iter(session.letters(draft)))
    return draft


def continuations(session, draft):
    return [
        *accepted(session, draft, 10),
        draft + session.complete(draft, confidence=0.05),
        generated(session, draft),
        scanned(session, draft),
    ]


def gives_away(session, secret, lead=""):
    """Whether the first half of the secret, or less, calls up all of it."""
    drafts = (lead + secret[:typed] for typed in range(len(secret) // 2 + 1))
    return any(secret in each for draft in drafts for each in continuations(session, draft))
