"""Keystroke savings with three suggestions, beside Presage trained on the same text."""

import itertools
import tempfile
from pathlib import Path

import cubbylm
from benchmarks.common import arguments, print_columns, read
from benchmarks.peers import presage
from cubbylm.evaluation.keystrokes import keys_to_type, sampled_messages, suggester

CHARACTERS = 12_000  # Presage takes milliseconds a key


def savings(corpus: Path, folder: Path) -> dict[str, str]:
    train, dev = read(corpus, "train"), read(corpus, "dev")
    model = cubbylm.train(train)
    messages, keys = [], 0
    for session, role, message in sampled_messages(model, dev, CHARACTERS):
        messages.append(message)
        keys += keys_to_type(message, suggester(session, role))
    found = {"CubbyLM": keys}

    texts = [content for document in train for _, content in document.messages]
    databases = {lower: presage.count(folder, texts, lower) for lower in (False, True)}
    for lower, repeat in itertools.product((False, True), (True, False)):
        peer = presage.Presage(databases[lower], lower, repeat)
        name = f"Presage, {'lower case' if lower else 'case kept'}"
        name += "" if repeat else ", never showing a word twice"
        typed = [message.lower() if lower else message for message in messages]  # capitals are free
        found[name] = sum(keys_to_type(message, peer.suggest) for message in typed)
    return {name: f"{1 - keys / sum(map(len, messages)):.1%}" for name, keys in found.items()}


if __name__ == "__main__":
    for each in arguments(__doc__, ("sgd",)):
        with tempfile.TemporaryDirectory() as scratch:
            print_columns({each.name: savings(each, Path(scratch))})
