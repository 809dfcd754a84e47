"""What each of the pointer's routes is worth."""

from pathlib import Path
from typing import Any

import cubbylm
from benchmarks.common import arguments, print_columns, read
from benchmarks.steps import step_seconds
from cubbylm.evaluation.prediction import next_token

ARMS: dict[str, dict[str, Any]] = {
    "Default: `nlet`, `recency`": {},
    "No pointer": {"routes": []},
    "Without `nlet`": {"routes": ["recency"]},
    "Without `recency`": {"routes": ["nlet"]},
    "`shared-atom` in place of `nlet`": {"routes": ["shared-atom", "recency"]},
    "With `shared-atom`": {"routes": ["nlet", "recency", "shared-atom"]},
    "With `identity`": {"routes": ["nlet", "recency", "identity"]},
}


def measure(corpus: Path, settings: dict[str, Any]) -> str:
    model, dev = cubbylm.train(corpus / "train.jsonl.gz", **settings), read(corpus, "dev")
    figures, ids = next_token(model, dev), model.vocabulary.encode_all(dev)
    step = min(step_seconds(model, ids[:100_000]) for _ in range(5))
    return f"{figures['bits_per_byte']:.4f} / {100 * figures['top1']:.2f} / {1e6 * step:.2f}"


if __name__ == "__main__":
    print("Bits per byte / top-1, % / µs a step\n")
    print_columns(
        {
            corpus.name: {name: measure(corpus, settings) for name, settings in ARMS.items()}
            for corpus in arguments(__doc__)
        }
    )
