"""The design's rules, read from the source and the compiled code. Each check is shown to fail."""

import ast
import importlib
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import cubbylm
from cubbylm.compiled.arrays import I64
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.schema import tensors_of
from cubbylm.step.cursor import pushed, start
from cubbylm.step.inspecting import all_votes
from cubbylm.step.scoring import Scorer

PACKAGE = Path(cubbylm.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
}
ENGINE = ("writing", "step", "board", "pointer", "format", "tokens", "compiled")

EXPONENTIAL = re.compile(
    r"(^|[._])(exp|exp2|exp10|expm1|expit|logaddexp2?|logsumexp|geomspace|logspace)($|[._])"
    r"|sigmoid|logistic|softmax|softplus|tanh|sinh|cosh|^(math|np|numpy)\.e$"
)
EXPONENTIAL_LOSSES = {"binary", "multiclass", "softmax", "cross_entropy", "lambdarank", "poisson"}
DENSE = re.compile(
    r"(^|\.)(v?dot|vecdot|matmul|matvec|vecmat|tensordot|einsum|linalg|sumprod|torch|jax)($|\.)"
    r"|^(np|numpy)\.inner$"
)
FLOATING = re.compile(
    r"= (?:fadd|fsub|fmul|fdiv|frem|fneg|fcmp|fptosi|fptoui|sitofp|uitofp|fpext|fptrunc)\b"
    r"|call [^@\n]*\b(?:half|float|double)\b"
)


def within(*folders):
    return {name: tree for name, tree in SOURCES.items() if name.split(".")[1] in folders}


def offences(check, sources=SOURCES):
    assert sources
    return {name: found for name, tree in sources.items() if (found := check(tree))}


def imports(tree):
    """In full, wherever in the module they stand."""
    return [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]


def names(tree):
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return [*imports(tree), *map(ast.unparse, nodes)]


def exponentials(tree):
    found = [name for name in names(tree) if EXPONENTIAL.search(name.lower())]
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(ast.Constant(float()), ast.Pow()):
                found.append(ast.unparse(node))
            case ast.Constant(str(text)) if text in EXPONENTIAL_LOSSES:
                found.append(text)
    return found


def dense_products(tree):
    operators = ["@" for node in ast.walk(tree) if isinstance(node, ast.MatMult)]
    return [*operators, *filter(DENSE.search, names(tree))]


def compiler_imports(tree):
    """Numba documents its events, by which the command line says that it is compiling."""
    found = (name for name in imports(tree) if name.split(".")[0] in ("numba", "llvmlite"))
    return [name for name in found if name != "numba.core.event"]


def recall_imports(tree):
    return [name for name in imports(tree) if f"{name}.".startswith("cubbylm.recall.")]


def test_nothing_takes_an_exponential():
    assert offences(exponentials) == {}


def test_nothing_calls_for_a_dense_product():
    assert offences(dense_products) == {}


def test_the_engine_imports_nothing_from_recall():
    assert offences(recall_imports, within(*ENGINE)) == {}


def test_one_folder_holds_every_use_of_the_compiler():
    assert offences(compiler_imports).keys() <= within("compiled").keys()


@pytest.mark.parametrize(
    ("check", "source"),
    [
        (exponentials, "votes = np.exp(scores)"),
        (exponentials, "from math import tanh as squash"),
        (exponentials, "gate = SIGMOID_TABLE[score]"),
        (exponentials, "votes = math.e ** score"),
        (exponentials, "table = [2.718 ** (n / 16) for n in range(256)]"),
        (exponentials, "lightgbm.train({'objective': 'binary'}, rows)"),
        (dense_products, "scores = state @ weights"),
        (dense_products, "scores = weights.dot(state)"),
        (dense_products, "from numpy import einsum as summed"),
        (recall_imports, "def late():\n    from cubbylm import recall"),
        (recall_imports, "from cubbylm.recall.memory import Memory"),
        (compiler_imports, "from numba.core import cgutils"),
        (compiler_imports, "import llvmlite.ir"),
    ],
)
def test_each_reading_of_the_source_finds_a_breach(check, source):
    assert check(ast.parse(source))


def share_of_rows_read(table, output):
    """Those that move the output when they change. A dense product reads all, however written."""
    usual, read = output(), 0
    for row in table:
        row ^= 0x55
        read += not np.array_equal(output(), usual)
        row ^= 0x55
    return read / len(table)


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("mixture.weights.buckets", 32),
        ("mixture.weights.factors", 32),
        ("scoring.weights.buckets", 16),
        ("scoring.weights.factors", 16),
        ("traits.affinity", 64),
        ("ranking.factors", 32),
    ],
)
def test_a_step_reads_only_a_few_rows_of_each_learned_table(model, name, width):
    engine = pickle.loads(pickle.dumps(model.engine))
    ids = model.encode("Ana, send the kettle to Leeds. Send the")[1:-1]
    cursor = pushed(engine, start(engine), ids)

    def step():
        if name.startswith("scoring"):
            return Scorer(engine).id_bits(ids)[-1]
        return all_votes(engine, cursor)

    assert 0 < share_of_rows_read(tensors_of(engine)[name].reshape(-1, width), step) < 0.1


def test_counting_rows_finds_a_dense_product_that_is_written_as_a_loop():
    table, state = np.arange(64).reshape(8, 8), range(1, 9)
    assert share_of_rows_read(table, lambda: sum(map(np.multiply, state, table))) == 1


def floating_point_in(kernel):
    [compiled] = kernel.compiled().overloads.values()
    return FLOATING.findall(str(compiled.library._get_module_for_linking()))


def serving_kernels():
    """Those that Python can call. The parts that they are made of are in their code."""
    modules = map(importlib.import_module, within(*ENGINE))
    return {
        f"{module.__name__}.{name}": value
        for module in modules
        for name, value in vars(module).items()
        if hasattr(value, "compiled") and value.__module__ == module.__name__
    }


def test_no_serving_kernel_has_floating_point():
    kernels = serving_kernels()
    known = {"predict_all", "score_text", "next_token", "keystroke", "encode", "is_sound"}
    known |= {"learn_records", "attach", "finishes_blocked", "next_letters"}
    assert known <= {each.__name__ for each in kernels.values()}
    assert [name for name, each in kernels.items() if floating_point_in(each)] == []


@pytest.mark.parametrize("part", [inlined, called])
@pytest.mark.usefixtures("uncached")
def test_reading_the_code_finds_a_float_that_slips_into_a_part(part):
    @part
    def third(votes):
        return int(votes / 3)

    @kernel
    def caller(votes: I64):
        return third(votes[0])

    assert floating_point_in(caller)
