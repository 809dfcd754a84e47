"""Requests for a small LLM: chat, code and editing. No prompt of `dev` is in `train`."""

import ast
import random
import re
import sysconfig
from pathlib import Path

from benchmarks.common import raw_text, read

EDITS = (
    "Correct the spelling in this text:",
    "Fix the grammar and punctuation of this paragraph:",
    "Rewrite this in plainer words:",
    "Make this more formal:",
)


def prompts_by_kind(data: Path, split: str) -> dict[str, list[str]]:
    """Each list is shuffled."""
    chance = random.Random(0)
    kinds = {
        "chat": _questions(data, split),
        "code": _tasks(split),
        "editing": [f"{chance.choice(EDITS)}\n\n{each}" for each in _paragraphs(data, split)],
    }
    return {kind: chance.sample(each, len(each)) for kind, each in kinds.items()}


def _questions(data: Path, split: str) -> list[str]:
    """That people asked each other."""
    said = {text for chat in read(data / "chitchat", split) for _, text in chat.messages}
    asked = {each for each in said if re.fullmatch(r"(What|How|Why) [^\n?]{25,120}\?", each)}
    return sorted(asked - set(_questions(data, "train") if split == "dev" else ()))


def _tasks(split: str) -> list[str]:
    """From the docstrings of Python's own library. Every fifth module is `dev`'s."""
    tasks = {}
    for number, path in enumerate(sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                summary = " ".join((ast.get_docstring(node) or "").split("\n\n")[0].split())
                if 30 <= len(summary) <= 140:
                    task = f"Write a Python function `{node.name}`. {summary}"
                    tasks[task] = "train" if number % 5 else "dev"
    return [task for task, its_split in tasks.items() if its_split == split]


def _paragraphs(data: Path, split: str) -> list[str]:
    """Wikipedia's, with the spaces that WikiText put before punctuation taken out."""
    articles = map(raw_text, read(data / "wikitext2", split))
    lines = (line.strip() for article in articles for line in article.splitlines())
    plain = (each for each in lines if re.fullmatch(r"[^<@=\"]{180,340}\.", each))
    return [re.sub(r" (?=[,.;:')])|(?<=\() ", "", each) for each in plain]
