"""The same drafts through Python, C on two processors, Node and Chromium must give the same.

Python writes a script of calls, and a line of results for each. Every other side replays it.
"""

import random
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import cubbylm
from benchmarks.common import PROJECT, arguments, print_table, read, run
from cubbylm.corpus.documents import ROLES, Parsed
from cubbylm.export.building import export
from cubbylm.step.chances import CERTAIN
from cubbylm.step.inspecting import all_votes
from cubbylm.tokens.characters import NO_CHARACTER
from cubbylm.tokens.vocabulary import Vocabulary
from cubbylm.writing.typist import Typist
from tests.browsing import chromium
from tests.scripts import PHRASES, mixed_text

DRAFTS = 10_000
_REPLAY = PROJECT / "benchmarks/replay"
_IN_NODE = """
import { readFileSync } from "node:fs";
import { replay } from "./replay.mjs";
process.stdout.write(await replay(readFileSync(0, "utf8")));
"""
_IN_CHROMIUM = 'async (script) => (await import("./replay.mjs")).replay(script)'


class Script:
    """Python, with recall left out. A call is its name, a number, and roles with their texts."""

    def __init__(self, model: cubbylm.Model) -> None:
        self.model, self.profile, self.stored = model, cubbylm.Profile(), b""
        self.calls, self.results, self.drafts = [], [], 0
        self.reset(with_profile=False)

    def reset(self, with_profile: bool) -> None:
        """A new conversation, with the profile loaded afresh from its records."""
        self.typist = Typist(self.model.engine, Vocabulary(self.model.engine.spelling))
        self.typist.leave_out_recall()
        self.session = cubbylm.Session(
            self.typist, [], None, self.profile if with_profile else None
        )
        if with_profile:
            self.profile.inform(self.typist)
        self._note("load" if with_profile else "detach", len(self.stored))
        self._note("reset")

    def add(self, role: str, text: str) -> None:
        self.typist.append(self.model.vocabulary.encode_message(role, text))
        self._note("add", 0, [(role, text)])
        bits, size, tokens, _ = self.model.score(text, role)
        self._note("score", 0, [(role, text)], [f"{size} {tokens} {bits:.6f}"])

    def teach(self, call: str, messages: list[tuple[str, str]]) -> None:
        if call in ("learn", "chat"):
            self.profile.learn(Parsed(messages, is_chat=call == "chat"))
        else:
            getattr(self.profile, call)(messages[0][1])
        self.profile.inform(self.typist)
        record = self.profile._store.records_after(0)[len(self.stored) :]
        self.stored += record
        self._note(call, int(re.match(rb"\d*", record)[0] or 1), messages, [f"x{record.hex()}"])

    def type(self, role: str, draft: str, count: int, confidence: int) -> None:
        said, self.drafts = [(role, draft)], self.drafts + 1
        offers = self.session.suggest(draft, count, role)
        self._note("suggest", count, said, [_offer(draft, *each) for each in offers])
        text, chance = self.session.ghost(draft, role, confidence / 1e6)
        self._note(
            "complete", confidence, said, [_offer(draft, text, len(draft), chance)][: len(text)]
        )
        letters = [
            (ord(letter) if letter else NO_CHARACTER, chance * CERTAIN)
            for letter, chance in self.session.letters(draft, role).items()
        ]
        self._note("letters", 0, said, _digest(letters))
        self.typist.words(draft, role, 0)  # which leaves it after the draft's finished words
        votes = all_votes(self.model.engine, self.typist._writer.cursor)
        self._note("votes", 0, said, _digest(votes))

    def _note(self, call, number=0, messages=(), result=()) -> None:
        said = (f"{ROLES.index(role)} x{text.encode().hex()}" for role, text in messages)
        self.calls.append(" ".join([call, str(number), *said]))
        self.results.append(" ".join([call, *result]))


def _offer(draft: str, text: str, start: int, chance: float) -> str:
    return f"x{text.encode().hex()} {len(draft[:start].encode())} {int(chance * CERTAIN)}"


def _digest(numbers) -> list[str]:
    """Their count, and a sum that a change to any one of their halves changes."""
    halves = np.array(numbers, np.int64).ravel().view(np.uint32)
    weights = np.arange(1, 2 * len(halves), 2, dtype=np.uint32)
    return [str(len(halves) // 2), str((halves * weights).sum(dtype=np.uint32))]


def with_scripts(chats: list[Parsed], seed: int = 0) -> list[Parsed]:
    """Each chat gains a message in another script, and one of awkward scraps."""
    dice = random.Random(seed)
    return [
        Parsed(
            [*chat.messages, ("user", dice.choice(PHRASES)), ("assistant", mixed_text(dice, 8))],
            True,
        )
        for chat in chats
    ]


def script_of(model: cubbylm.Model, chats: list[Parsed], drafts: int) -> Script:
    """Every other conversation draws on a profile, which learns as they go."""
    script, dice, listed = Script(model), random.Random(0), set()
    for number, chat in enumerate(with_scripts(chats, seed=1)):
        script.reset(with_profile=number % 2 == 1)
        for role, text in chat.messages:
            first = dice.randint(0, len(text))
            for end in range(first, min(first + 3, len(text) + 1)):
                slip = dice.choice("aeé'") * (dice.random() < 0.1)
                count, confidence = dice.choice([1, 3, 3, 20]), dice.choice([100_000, 800_000])
                script.type(role, text[:end] + slip, count, confidence)
                if script.drafts == drafts:
                    return script
            script.add(role, text)
        if number % 2:
            said = chat.messages[:-1]  # of scraps, the kernel withholds a little more than Python
            script.teach("chat", said)
            script.teach("learn", [dice.choice(said)])
            for call, length in (("block", 2), ("approve", 6)):
                phrase = " ".join(dice.choice(said)[1].split()[:length])
                if phrase and (folded := phrase.lower().replace("’", "'")) not in listed:
                    listed.add(folded)
                    script.teach(call, [("user", phrase)])
    raise ValueError(f"these chats give only {script.drafts:,} drafts")


Replay = Callable[[str], str]


def _in_c(model: cubbylm.Model, folder: Path, target: str, cpu: str = "") -> Replay:
    export(model, folder, target, cpu)
    is_foreign = target != "native"
    compiler = [f"{target}-gcc", "-static"] if is_foreign else ["cc"]
    run(
        *compiler,
        "-O2",
        "-I.",
        _REPLAY / "replay.c",
        "cubbylm.o",
        "-lm",
        "-o",
        "replay",
        cwd=folder,
    )
    emulator = [f"qemu-{target.partition('-')[0]}"] * is_foreign
    return lambda calls: run(*emulator, "./replay", "model.cubby", input=calls, cwd=folder)


def _in_node(model: cubbylm.Model, folder: Path) -> Replay:
    export(model, folder, "web")
    shutil.copy(_REPLAY / "replay.mjs", folder)
    command = "node", "--input-type=module", "-e", _IN_NODE
    return lambda calls: run(*command, input=calls, cwd=folder)


def _in_chromium(model: cubbylm.Model, folder: Path) -> Replay:
    export(model, folder, "web")
    shutil.copy(_REPLAY / "replay.mjs", folder)
    (folder / "blank.html").write_text("<!doctype html>")

    def replay(calls: str) -> str:
        with chromium() as browser:
            page = browser.new_page()
            page.route("**/*", lambda it: it.fulfill(path=folder / Path(it.request.url).name))
            page.goto("http://localhost/blank.html")  # the route answers; no server is asked
            return page.evaluate(_IN_CHROMIUM, calls)

    return replay


SIDES: dict[str, Callable[[cubbylm.Model, Path], Replay]] = {
    "C": lambda model, folder: _in_c(model, folder, "native"),
    "C, --cpu native": lambda model, folder: _in_c(model, folder, "native", "native"),
    "C on AArch64": lambda model, folder: _in_c(model, folder, "aarch64-linux-gnu"),
    "Node": _in_node,
    "Chromium": _in_chromium,
}


def differences(script: Script, replay: Replay) -> list[tuple[str, str, str]]:
    """Each is a call, Python's result, and the other's."""
    results = replay("\n".join(script.calls) + "\n").splitlines()
    lines = zip(script.calls, script.results, results, strict=True)
    return [(call, wanted, given) for call, wanted, given in lines if wanted != given]


def main(corpora: list[Path]) -> None:
    rows, differing = {}, []
    for corpus in corpora:
        model = cubbylm.train(with_scripts(read(corpus, "train")), max_size="5MB")
        script = script_of(model, read(corpus, "dev"), DRAFTS)
        for name, side in SIDES.items():
            with tempfile.TemporaryDirectory() as folder:
                found = differences(script, side(model, Path(folder)))
                differing += found
                [built] = [*Path(folder).glob("*.so"), *Path(folder).glob("*.wasm")]
                counts = script.drafts, len(script.calls), len(found), built.stat().st_size
                rows[f"{corpus.name}: {name}"] = list(map("{:,}".format, counts))
    print_table(["", "Drafts", "Calls", "Differ", "Library, bytes"], rows)
    if differing:
        sys.exit("\n".join(differing[0]))


if __name__ == "__main__":
    main(arguments(__doc__, ("sgd",)))
