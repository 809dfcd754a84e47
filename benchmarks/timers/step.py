"""Ids in, and the seconds of a step out."""

import sys

import numpy as np

import cubbylm
from benchmarks.steps import step_seconds
from benchmarks.timers import serve

if __name__ == "__main__":
    model = cubbylm.load(sys.argv[1])
    serve(lambda ids: step_seconds(model, np.array(ids, np.int32)))
