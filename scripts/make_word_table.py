"""Rebuild recall's table of English words, from public embeddings and a public lexicon.

Usage: python scripts/make_word_table.py WORDNET_FOLDER TRAIN_FILE...

The training files only say which words to include and how common each is.
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

from cubbylm.corpus.files import Files
from cubbylm.recall import english
from cubbylm.recall.english.table import KINDS_KEPT, NEIGHBOURS, PATH, number_of

MODEL = "Xenova/all-MiniLM-L6-v2"
BITS, CLASSES, LEAST_DOCUMENTS = 512, (64, 512), 4
PARTS = ("noun", "verb", "adj", "adv")
ENDINGS = [
    ("", ""),
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ed", ""),
    ("ed", "e"),
    ("ing", ""),
    ("ing", "e"),
]


def embedded(words: list[str], pieces: dict[str, int]) -> np.ndarray:
    """Each word alone, centred and of length 1."""
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    spelled = [[pieces["[CLS]"], *word_pieces(word, pieces), pieces["[SEP]"]] for word in words]
    lengths, vectors = np.array(list(map(len, spelled))), np.zeros((len(words), 384), np.float32)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, 1 + len(alike) // 512):
            ids = np.array([spelled[at] for at in batch])
            given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[batch] = session.run(None, given)[0].mean(axis=1)
    vectors -= vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def word_pieces(word: str, pieces: dict[str, int], mark: str = "") -> list[int]:
    """WordPiece: the longest piece first."""
    end = next((n for n in range(len(word), 0, -1) if mark + word[:n] in pieces), 0)
    return [pieces[mark + word[:end]], *word_pieces(word[end:], pieces, "##")] if end else []


def clusters(vectors: np.ndarray, count: int, dice: np.random.Generator) -> np.ndarray:
    """Spherical k-means."""
    centres = dice.choice(vectors, count, replace=False)
    for _ in range(15):
        nearest, centres = (vectors @ centres.T).argmax(axis=1), np.zeros_like(centres)
        np.add.at(centres, nearest, vectors)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    return nearest


def neighbours(vectors: np.ndarray, stems: np.ndarray, is_common: np.ndarray) -> np.ndarray:
    found = []
    for batch in np.array_split(np.arange(len(vectors)), 30):
        alike = vectors[batch] @ vectors[is_common].T * (stems[batch, None] != stems[is_common])
        best = np.argpartition(-alike, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        is_near = np.take_along_axis(alike, best, 1) > 0.5
        found.append(np.flatnonzero(is_common)[best] * is_near)
    return np.concatenate(found)


class WordNet:
    def __init__(self, folder: Path) -> None:
        self.senses: dict[tuple[str, str], list[str]] = {}
        self.synsets: dict[tuple[str, str], tuple[int, list[str], list[str]]] = {}
        self.bases: dict[tuple[str, str], str] = {}
        self.uses: Counter[tuple[str, str]] = Counter()
        for part in PARTS:
            index, data, exceptions = (
                [
                    line.split()
                    for line in (folder / name).read_text().splitlines()
                    if line[0] != " "
                ]
                for name in (f"index.{part}", f"data.{part}", f"{part}.exc")
            )
            self.senses |= {(each[0], part): each[-int(each[2]) :] for each in index}
            self.bases |= {(each[0], part): each[1] for each in exceptions}
            for each in data:
                names = each[4 : 4 + 2 * int(each[3], 16) : 2]
                above = [each[at + 1] for at in range(each.index("|")) if each[at] in ("@", "@i")]
                self.synsets[each[0], part] = int(each[1]), names, above
        for key, _, count in map(str.split, (folder / "cntlist.rev").read_text().splitlines()):
            lemma, kind = key.split("%")
            self.uses[lemma, (*PARTS, "adj")[int(kind[0]) - 1]] += int(count)

    def lemmas(self, word: str) -> list[tuple[str, str]]:
        """One for each part of speech that it can be, the commonest first."""
        found = []
        for part in PARTS:
            forms = [word.removesuffix(old) + new for old, new in ENDINGS if word.endswith(old)]
            forms = [self.bases.get((word, part)), *forms[: 4 if part == "noun" else None]]
            found += [(form, part) for form in forms if form and (form, part) in self.senses][:1]
        return sorted(found, key=lambda lemma: -self.uses[lemma])

    def field(self, word: str) -> int:
        """The lexicographer's file of its likeliest sense, such as noun.food; 0 for none."""
        return next((1 + self.synsets[self.senses[w][0], w[1]][0] for w in self.lemmas(word)), 0)

    def kinds(self, word: str) -> list[str]:
        """What its first two senses as a noun are kinds of, nearest first."""
        level = [s for w in self.lemmas(word) if w[1] == "noun" for s in self.senses[w][:2]]
        found: list[str] = []
        for _ in range(6):
            level = [above for each in level for above in self.synsets[each, "noun"][2]]
            found += (n.lower().split("_")[-1] for s in level for n in self.synsets[s, "noun"][1])
        return found


def main(folder: str, *paths: str) -> None:
    held: Counter[str] = Counter()
    used: Counter[str] = Counter()
    for document in Files(list(map(Path, paths))):
        said = re.findall("[a-z]+", " ".join(text for _, text in document.messages).lower())
        held.update(set(said))
        used.update(said)
    pieces = hf_hub_download(MODEL, "vocab.txt")
    ids = {piece: at for at, piece in enumerate(Path(pieces).read_text("utf-8").splitlines())}
    known = {*ids, *english.KINDS, *(word for word in held if held[word] >= LEAST_DOCUMENTS)}
    words = ["", *sorted(word for word in known if re.fullmatch("[a-z]{1,20}", word))]
    vectors, dice, wordnet = embedded(words, ids), np.random.default_rng(0), WordNet(Path(folder))
    stems = np.array([number_of(english.stem(word)) for word in words])

    kinds: dict[int, list[int]] = defaultdict(list)
    for at, word in enumerate(words):
        above = [english.stem(each) for each in wordnet.kinds(word) if used[each] >= 40]
        named = dict.fromkeys([*sorted(english.KIND_NAMES.get(word, ())), *above])
        kinds[at] = [*map(number_of, named), *[0] * KINDS_KEPT][:KINDS_KEPT]
    counts = np.array([used[word] for word in words])
    # Signs along orthogonal directions: the Hamming distance of two codes follows their angle.
    directions = np.hstack([np.linalg.qr(dice.normal(size=(384, 384)))[0] for _ in range(2)])
    traits = [
        *(1 + clusters(vectors, count, dice) for count in CLASSES),
        [wordnet.field(word) for word in words],
        np.clip(np.log2(counts.sum() / (counts + 1)) - 5, 0, 14),
    ]
    np.savez_compressed(
        PATH,
        words=np.frombuffer("\n".join(words).encode(), np.uint8),
        codes=np.packbits(vectors @ directions[:, :BITS] > 0, axis=1),
        traits=np.array(traits, np.uint16).T,
        kinds=np.array(list(kinds.values()), np.uint16),
        neighbours=neighbours(vectors, stems, counts >= 8).astype(np.uint16),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
