"""Keystroke savings with three suggestions, beside Presage trained on the same text.

Both see the earlier messages of the conversation, and may learn from the conversations before it.
"""

import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cubbylm
from benchmarks.common import arguments, print_columns, read
from benchmarks.peers.presage import Presage, Settings, count
from cubbylm.evaluation.keystrokes import keys_to_type, keys_with, sampled_messages

CHARACTERS = 14_000  # all of `aac`; Presage takes milliseconds a key
# The first plays by our rules. In the rest capitals are free, and no word shows twice.
# It cannot learn with case kept: it stores new words in lower case, then fails its own assertion.
ARMS = {
    "Presage, trained n-grams, with case kept and repeats": Settings(lower=False, repeat=True),
    "Presage, trained n-grams alone": Settings(),
    "Presage, learning and recency as shipped": Settings(learning=1, recency=True),
    "Presage, tuned: learning at 0.3, no recency": Settings(learning=0.3),
}
_IN_MEMORY = "/dev/shm"  # Presage commits to its database at every word


class Sample(NamedTuple):
    earlier: list[str]
    message: str


def presage_keys(texts: list[str], samples: list[Sample], settings: Settings) -> int:
    as_typed, keys = str.lower if settings.lower else str, 0
    with tempfile.TemporaryDirectory(dir=_IN_MEMORY) as scratch:
        peer = Presage(count(Path(scratch, "trained.db"), map(as_typed, texts)), settings)
        for earlier, message in samples:
            peer.follow(map(as_typed, earlier))
            keys += keys_to_type(as_typed(message), peer.suggest)
            peer.follow(map(as_typed, [*earlier, message]))  # so that it learns the last word
    return keys


def savings(corpus: Path) -> dict[str, str]:
    train, dev = read(corpus, "train"), read(corpus, "dev")
    model, samples, ours = cubbylm.train(train), [], Counter()
    profile, last, learned = cubbylm.Profile(), None, []
    for session, role, message in sampled_messages(model, dev, CHARACTERS):
        if session is not last and learned:  # as much as Presage is shown
            profile.learn(learned if len(learned) > 1 else learned[0]["content"])
        last, learned = session, [*session.messages(), {"role": role, "content": message}]
        samples.append(Sample([each["content"] for each in learned[:-1]], message))
        ours["CubbyLM"] += keys_with(session, role, message)
        ours["CubbyLM, with a profile"] += keys_with(
            model.session(learned[:-1], profile=profile), role, message
        )

    texts = [content for document in train for _, content in document.messages]
    with ProcessPoolExecutor() as pool:
        typed = pool.map(partial(presage_keys, texts, samples), ARMS.values())
        theirs = dict(zip(ARMS, typed, strict=True))
    characters = sum(len(each.message) for each in samples)
    saved = {name: f"{1 - keys / characters:.1%}" for name, keys in {**ours, **theirs}.items()}
    best = min(theirs, key=theirs.__getitem__)
    return {"Characters typed": f"{characters:,}", **saved, best: f"{saved[best]} (its best)"}


if __name__ == "__main__":
    print_columns({each.name: savings(each) for each in arguments(__doc__, ("sgd", "aac"))})
