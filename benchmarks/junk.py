"""How much junk passes a threshold on the score that keeps 90% of real articles."""

import random
import string

import numpy as np

import cubbylm
from benchmarks.common import arguments, print_table, read

REPEATS = (1, 2, 10, 100)
EACH = 60


def junk(articles: list[str], chats: list[str], dice: random.Random) -> dict[str, list[str]]:
    def shuffled(words: int | None) -> list[str]:
        chosen = (article.split()[:words] for article in dice.choices(articles, k=EACH))
        return [" ".join(dice.sample(each, len(each))) for each in chosen]

    def noise() -> str:
        return " ".join("".join(dice.choices(string.ascii_lowercase, k=4)) for _ in range(5))

    return {
        "An article's words, shuffled": shuffled(1_000),
        "Twenty of them, shuffled": shuffled(20),
        "A chat": dice.sample(chats, EACH),
        "Random letters": [noise() for _ in range(EACH)],
    }


if __name__ == "__main__":
    domain, elsewhere = arguments(__doc__, ("wikitext2", "chitchat"))
    model = cubbylm.train(read(domain, "train"))
    real, others = (
        [" ".join(text for _, text in each.messages) for each in read(corpus, "dev")]
        for corpus in (domain, elsewhere)
    )
    rows: dict[str, list[str]] = {}
    for copy in (False, True):
        most = np.percentile([model.score(each, copy=copy).bits_per_byte for each in real], 90)
        for kind, texts in junk(real, others, random.Random(0)).items():
            pasted = [" ".join([text[:5_000]] * times) for text in texts for times in REPEATS]
            scores = np.array([model.score(each, copy=copy).bits_per_byte for each in pasted])
            rows.setdefault(kind, []).append(f"{np.sum(scores <= most)} of {len(pasted)}")
    print_table(["Junk that passes", "Default", "`copy=True`"], rows)
