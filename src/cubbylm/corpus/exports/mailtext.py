"""What a mail's sender wrote: no markup, no signature, and none of the mail that it quotes.

Quotes are found by their shape, since their words are in the sender's language.
"""

import re
from html.parser import HTMLParser

_UNSHOWN = {"script", "style", "title", "blockquote"}
_BLOCKS = {"p", "div", "li", "tr", "hr", "table", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[./-]\d\d?[./-]\d\d")
_TIME = re.compile(r"\d[:.]\d\d")
_FIELD = re.compile(r"\*?[^\W\d][\w -]{0,20}\s?[:：]")  # as in "From: " and "Gesendet: "
_RULE = re.compile(r"[-_]{2,}.*[-_]{2,}")  # as in "-----Original Message-----"


def own_words(text: str, is_reply: bool) -> str:
    lines = text.split("\n")
    kept: list[str] = []
    is_quoting = False
    for at, line in enumerate(lines):
        if line == "-- " or is_reply and _opens_copy(lines[at : at + 6]):
            _drop_last(kept, _RULE)
            break
        if line.lstrip().startswith(">"):
            if not is_quoting:
                _drop_attribution(kept)
            is_quoting = True
        elif line.strip() and is_reply and _is_attribution(kept):
            _drop_attribution(kept)  # what follows is quoted without marks
            break
        else:
            is_quoting = is_quoting and not line.strip()
            if line.strip() or kept and kept[-1]:
                kept.append(line.rstrip())
    return "\n".join(kept).strip()


def _opens_copy(lines: list[str]) -> bool:
    """Outlook, and most forwarding, copies a mail below three or more of its headers."""
    fields = [line for line in lines if _FIELD.match(line)]
    has_date = any(_YEAR.search(line) and _TIME.search(line) for line in fields)
    return len(fields) >= 3 and lines[:2] == fields[:2] and has_date


def _is_attribution(kept: list[str]) -> bool:
    """Whether the last line is like "On 1 March 2026 at 9:00, Mira <mira@example.org> wrote:"."""
    last = next(filter(None, reversed(kept)), "")
    return last.endswith((":", "：")) and "@" in last and bool(_YEAR.search(last))


def _drop_attribution(kept: list[str]) -> None:
    last = _drop_last(kept, re.compile(r".*[:：]|.*\d{4}.*<\S+@\S+>"))
    if last and not _YEAR.search(last) and kept and _YEAR.search(kept[-1]):
        kept.pop()  # it was wrapped


def _drop_last(kept: list[str], pattern: re.Pattern[str]) -> str | None:
    """Remove the last line that is not blank, if it is short and matches."""
    at = len(kept) - 1 - (kept[-1:] == [""])
    if at < 0 or len(kept[at]) > 300 or not pattern.fullmatch(kept[at]):
        return None
    last = kept[at]
    del kept[at:]
    return last


def html_text(html: str) -> str:
    """A quotation becomes one line of ">"."""
    parser = _TextOfHtml()
    parser.feed(
        html.replace("<![", "<!")
    )  # the parser raises on a marked section that is new to it
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.parts).split("\n"))
    return "\n".join("-- " if line == "--" else line for line in lines)


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unshown = 0

    def handle_starttag(self, tag: str, _: object) -> None:
        if tag == "blockquote":
            self.parts.append("\n>\n")
        elif tag == "br":
            self.parts.append("\n")
        self._unshown += tag in _UNSHOWN
        self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        self._unshown = max(self._unshown - (tag in _UNSHOWN), 0)
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not self._unshown and (data.strip() or self.parts[-1:] != ["\n"]):
            self.parts.append(data.replace("\n", " "))

    def _separate(self, tag: str) -> None:
        if tag in _BLOCKS and self.parts[-1:] != ["\n"]:
            self.parts.append("\n")
        elif tag in ("td", "th"):
            self.parts.append(" ")
