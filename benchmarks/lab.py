"""How long the lab takes: the pre-flight, and each arm's full dose with no early stop."""

import tempfile

from benchmarks.common import arguments, command, print_columns

if __name__ == "__main__":
    for corpus in arguments(__doc__, ("sgd",)):
        files = corpus / "train.jsonl.gz", corpus / "dev.jsonl.gz"
        experiments = {"Pre-flight": ["preflight"]} | {
            f"Full dose, {arm}": ["dose", "--arm", arm, "--seeds", "1", "--checkpoint", "0"]
            for arm in ("unguarded", "screened")
        }
        with tempfile.TemporaryDirectory() as scratch:
            runs = {
                name: command("lab", *w, *files, "-o", scratch) for name, w in experiments.items()
            }
        print_columns({corpus.name: {name: f"{run.seconds:.0f} s" for name, run in runs.items()}})
