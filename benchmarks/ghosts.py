"""Ghost text on the assistant's messages, as the confidence varies."""

import cubbylm
from benchmarks.common import arguments, print_table, read
from cubbylm.evaluation.ghosts import ghost_figures

CONFIDENCES = (0.5, 0.8, 0.9)
CHARACTERS = 50_000

if __name__ == "__main__":
    for corpus in arguments(__doc__, ("sgd",)):
        model, dev = cubbylm.train(read(corpus, "train")), read(corpus, "dev")
        rows = {
            str(confidence): [
                f"{x:.1%}" for x in ghost_figures(model, dev, confidence, CHARACTERS).values()
            ]
            for confidence in CONFIDENCES
        }
        print_table([f"`{corpus.name}`", "Shown", "Right", "Characters saved"], rows)
