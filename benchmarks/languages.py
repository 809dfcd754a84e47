"""Keystroke savings in other languages, on Debian's `debian-handbook`. It takes no DATA."""

import html
import re
from pathlib import Path

import regex

import cubbylm
from benchmarks.common import print_columns
from cubbylm.corpus.documents import parse
from cubbylm.evaluation.keystrokes import keystroke_savings

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
# Its folder, and what a paragraph holds if it was translated.
LANGUAGES = {
    "English": ("en-US", r"\bthe\b"),
    "German": ("de-DE", r"\b(?:der|die|das|und)\b"),
    "Russian": ("ru-RU", r"\p{Cyrillic}"),
    "Japanese": ("ja-JP", r"\p{Hiragana}"),
    "Chinese": ("zh-CN", r"\p{Han}"),
}
_PARAGRAPH = re.compile(r'(?s)<div class="para">(.*?)</div>')
LEFT_OUT = 10  # one page in this many is typed


def measure(folder: str, sign: str) -> dict[str, str]:
    pages = []
    for path in sorted((HANDBOOK / folder).glob("*.html")):
        marked = _PARAGRAPH.findall(path.read_text("utf-8"))
        texts = (" ".join(html.unescape(re.sub("<.*?>", "", each)).split()) for each in marked)
        pages.append("\n".join(text for text in texts if regex.search(sign, text)))
    train = [page for number, page in enumerate(pages) if number % LEFT_OUT]
    typed = [parse(page) for page in pages[::LEFT_OUT] if page]
    return {
        "Characters of training": f"{sum(map(len, train)):,}",
        "Keys saved": f"{keystroke_savings(cubbylm.train(train), typed):.1%}",
    }


if __name__ == "__main__":
    print_columns({name: measure(*each) for name, each in LANGUAGES.items()})
