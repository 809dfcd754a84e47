"""Serving runs on integers alone. These tests read the compiled code to see that it does."""

import importlib
import pkgutil
import re

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

import cubbylm

SERVING = ("cubbylm.step.", "cubbylm.pointer.", "cubbylm.board.admission")
FLOATING = re.compile(
    r"= (?:fadd|fsub|fmul|fdiv|frem|fneg|fcmp|fptosi|fptoui|sitofp|uitofp|fpext|fptrunc)\b"
    r"|call [^@\n]*\b(?:half|float|double)\b"
)


def floating_point_in(kernel):
    assert kernel.overloads, f"{kernel.__name__} was never run, so there is no code to read"
    modules = (each.library._get_module_for_linking() for each in kernel.overloads.values())
    return [found for module in modules for found in FLOATING.findall(str(module))]


def serving_kernels():
    """Those that Python can call. The parts inlined into them are in their code."""
    names = [module.name for module in pkgutil.walk_packages(cubbylm.__path__, "cubbylm.")]
    return {
        value
        for name in names
        if name.startswith(SERVING)
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, Dispatcher) and not value.targetoptions.get("no_cpython_wrapper")
    }


def test_no_serving_kernel_has_floating_point(model):
    model.predict(model.encode("Hello"))
    model.score("Hello")
    session = model.session()
    session.suggest("I would l")
    session.complete("I would l")
    session.votes()
    session.explain("I would l")
    kernels = serving_kernels()
    assert {"predict_all", "score_all", "find_words"} <= {each.__name__ for each in kernels}
    for each in kernels:
        assert floating_point_in(each) == [], each.__name__


def test_the_check_finds_a_float_that_slips_into_a_callee():
    @numba.njit
    def capped(unsigned):
        return min(unsigned, 7)  # Numba compares an unsigned and a signed number as floats

    @numba.njit
    def caller(keys):
        return int(capped(keys[0]))

    caller(np.ones(1, np.uint64))
    assert floating_point_in(caller)
