"""Everything that a trained model consists of, and its place in the model file."""

from pathlib import Path
from typing import Any, NamedTuple

from cubbylm.board.admission import Board
from cubbylm.compiled.jit import Array, frozen
from cubbylm.errors import ModelFileError, whole_number
from cubbylm.pointer.registry import Registry
from cubbylm.pointer.routes import route_bits
from cubbylm.reader.matching import Words
from cubbylm.reader.rows import Rows
from cubbylm.reader.state import Reader
from cubbylm.reader.weights import Weights
from cubbylm.tensorfile import Tensors, read_tensors, write_tensors
from cubbylm.text.lexicon import Lexicon
from cubbylm.text.traits import Spelling, Traits, tokens_of
from cubbylm.text.vocabulary import Vocabulary


class Controls(NamedTuple):
    """What a model must beat, from the same training text."""

    successors: Array  # by token: the commonest to follow it
    commonest: Array  # the fixed list


class Parts(NamedTuple):
    reader: Reader
    vocabulary: Vocabulary
    words: Words
    controls: Controls
    notes: dict[str, Any]  # settings, and figures from training

    def cells(self, asked: int | None = None) -> int:
        """How many cells a step opens: by default, as many as the model was trained for."""
        if asked is None:
            return self.notes["cells"]
        return whole_number("cells", asked, 1, self.reader.board.filled.size)

    def knows(self, word: str) -> bool:
        """Whether the training text has the word."""
        return self.words.lexicon.holds(self.vocabulary.encode_text(" " + word))

    def tensors(self) -> Tensors:
        board, rows, weights, traits, registry, _ = self.reader
        tensors = {"rows.entries": rows.entries, "rows.words": rows.words}
        for group in (board, weights, traits, registry, *self.words, self.controls):
            prefix = type(group).__name__.lower()
            tensors |= {f"{prefix}.{name}": array for name, array in group._asdict().items()}
        return tensors

    def write(self, path: Path) -> None:
        write_tensors(path, self.tensors(), self.notes)

    @classmethod
    def read(cls, path: Path) -> "Parts":
        tensors, notes = read_tensors(path)
        if "rows.entries" not in tensors:
            raise ModelFileError(f"{path} is not a CubbyLM model")
        return cls.of(tensors, notes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parts.of, (self.tensors(), self.notes)

    @classmethod
    def of(cls, tensors: Tensors, notes: dict[str, Any]) -> "Parts":
        tensors = {name: frozen(tensor) for name, tensor in tensors.items()}

        def group(kind: Any) -> Any:
            return kind(*(tensors[f"{kind.__name__.lower()}.{name}"] for name in kind._fields))

        rows = Rows.over(tensors["rows.entries"], tensors["rows.words"])
        tables = group(Weights), group(Traits), group(Registry)
        reader = Reader(group(Board), rows, *tables, route_bits(notes["routes"]))
        words = Words(group(Spelling), group(Lexicon))
        vocabulary = Vocabulary(tokens_of(words.spelling), notes["roles"])
        return cls(reader, vocabulary, words, group(Controls), notes)
