"""The engine beside its peers: quality, speed and size. Each part also runs alone."""

import sys

from benchmarks import compare, scoring, sizes, starting, suggesting, vectors
from benchmarks.common import arguments

corpora = arguments(__doc__)
for part in (compare, vectors, scoring, suggesting, starting, sizes):
    print(f"Running {part.__name__}", file=sys.stderr)
    part.main(corpora)
