"""How often a word is among three suggestions after a slip, and what correct typing pays."""

import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cubbylm
from benchmarks.common import arguments, print_columns, read, trained
from cubbylm.evaluation.keystrokes import keystroke_savings, sampled_messages, suggester
from cubbylm.tokens.words import WORD

TYPED = 5  # letters of the word
CHARACTERS = 50_000
_ROWS = "qwertyuiop", "asdfghjkl", "zxcvbnm"
_BESIDE = {key: row[at - 1 if at else 1] for row in _ROWS for at, key in enumerate(row)}
SLIPS: dict[str, Callable[[str, int], str]] = {
    "No slip": lambda typed, _: typed,
    "Two letters swapped": lambda typed, at: (
        typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :]
    ),
    "A letter dropped": lambda typed, at: typed[:at] + typed[at + 1 :],
    "A letter doubled": lambda typed, at: typed[: at + 1] + typed[at:],
    "A neighbouring key": lambda typed, at: (
        typed[:at] + _BESIDE.get(typed[at].lower(), "a") + typed[at + 1 :]
    ),
}


def measure(corpus: Path) -> dict[str, str]:
    model, dev = cubbylm.load(trained(corpus).path), read(corpus, "dev")
    dice, found, words = random.Random(0), Counter(), 0
    for session, role, message in sampled_messages(model, dev, CHARACTERS):
        for word in WORD.finditer(message):
            typed = word[0][:TYPED]
            places = [at for at in range(len(typed) - 1) if typed[at] != typed[at + 1]]
            if len(typed) == TYPED and typed.isalpha() and places:
                words, at, suggest = words + 1, dice.choice(places), suggester(session, role)
                for name, slip in SLIPS.items():
                    found[name] += word[0] in suggest(message[: word.start()] + slip(typed, at))
    strict = model.engine.replaced(slips=model.engine.slips.replaced(prefixes=[0]))
    saved = (keystroke_savings(each, dev) for each in (model, cubbylm.Model(strict, model.notes)))
    rows = {name: f"{found[name] / words:.1%}" for name in SLIPS}
    return rows | {
        "Correct typing's savings, with / without mending": " / ".join(map("{:.2%}".format, saved))
    }


if __name__ == "__main__":
    print_columns(
        {each.name: measure(each) for each in arguments(__doc__, ("sgd", "chitchat", "aac"))}
    )
