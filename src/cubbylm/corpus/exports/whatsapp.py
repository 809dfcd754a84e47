"""WhatsApp's "Export chat". Dates, times and notices follow the phone's language.

Android writes `3/1/26, 9:00 AM - Name: text`, and iOS `[3/1/26, 9:00:00 AM] Name: text`.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from cubbylm.corpus.exports.archive import HOUR, Post

_MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"  # of direction
_UNMARKED = str.maketrans("", "", _MARKS)
_DATE = rf"\d{{1,4}}(?:[{_MARKS}]?[./-][ {_MARKS}]?\d{{1,4}}){{2}}"
_TIME = r"\d\d?(?:[:.]|\sh\s)\d\d(?:[:.]\d\d)?"
_WORDS = r"[^\d\[\]\n-]"  # commas, spaces, "klo", "p. m.", "下午"
_STAMPED = re.compile(
    rf"[\s{_MARKS}]*+(?P<bracket>\[)?[{_MARKS}]?"
    rf"(?P<stamp>(?:{_DATE}{_WORDS}{{1,14}}{_TIME}|{_WORDS}{{0,4}}{_TIME}{_WORDS}{{1,14}}{_DATE})"
    rf"{_WORDS}{{0,14}}?)(?(bracket)\]|\s[-–])\s"
    r'(?:(?P<speaker>[^:"“„«\n]{1,80}):(?:\s|$))?'
)
_LOG_LEVEL = re.compile(r"\b(?:DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL)\b")
_AFTERNOON = re.compile(r"pm|nachm|abends|下午|中午|傍晚|晚上|午後|오후|م")
_EPOCH = date(1970, 1, 1).toordinal()
_DATE_ORDERS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))  # where the year, the month and the day stand

_MENTION = re.compile(r"@\u2068[^\u2068\u2069]*\u2069[,:]? ?")
_FILE = r"\.(?:jpe?g|png|gif|webp|mp[34]|opus|ogg|m4a|aac|pdf|vcf|docx?|xlsx?|pptx?|txt|csv|zip)"
_PLACEHOLDER = re.compile(
    # iOS puts a left-to-right mark before whatever it wrote itself.
    rf"^.{{1,200}}{_FILE} (?:• )?\u200e.*|(?:^| )\u200e.*"
    # Android writes "<Media omitted>", "<This message was edited>" and "a.jpg (file attached)".
    r"|(?:^| )<(?![!-~]*>)[^\W\d_][^\d<>=@/]{1,60}>$"
    rf"|^.{{1,200}}{_FILE} \([^\d()]{{1,40}}\)$"
    r"|^\w+: https://maps\.google\.com/\?q=\S+$",
    re.MULTILINE,
)
# On Android nothing but their words sets these apart.
_NOTICES = frozenset(
    """null|missed voice call|missed video call|waiting for this message|live location shared
    this message was deleted|you deleted this message
    se eliminó este mensaje|este mensaje fue eliminado|eliminaste este mensaje
    mensagem apagada|esta mensagem foi apagada|essa mensagem foi apagada|você apagou esta mensagem
    diese nachricht wurde gelöscht|du hast diese nachricht gelöscht
    ce message a été supprimé|vous avez supprimé ce message
    questo messaggio è stato eliminato|hai eliminato questo messaggio
    dit bericht is verwijderd|u hebt dit bericht verwijderd|je hebt dit bericht verwijderd
    это сообщение было удалено|данное сообщение удалено|вы удалили данное сообщение
    bu mesaj silindi|bu mesajı sildiniz|pesan ini telah dihapus|anda menghapus pesan ini
    このメッセージは削除されました|此訊息已刪除|这条消息已被删除|تم حذف هذه الرسالة""".replace(
        "\n    ", "|"
    ).split("|")
)


class _Stamp(NamedTuple):
    date: tuple[int, ...]  # in the order written
    hour: int
    minute: int
    words: str  # which may say morning or afternoon


def is_export(opening: str) -> bool:
    """It starts with a stamp, and unlike in a diary or a log, people speak."""
    lines = [line for line in opening.split("\n") if line.strip()]
    if not any(map(_STAMPED.match, lines[:3])):
        return False
    speakers = [found["speaker"] for found in map(_STAMPED.match, lines) if found]
    people = sum(bool(name) and not _LOG_LEVEL.search(name) for name in speakers)
    return 5 * people >= len(speakers)


def posts(lines: Iterable[str]) -> Iterator[Post]:
    messages: list[tuple[_Stamp, str, list[str]]] = []
    body: list[str] = []
    for line in lines:
        if found := _STAMPED.match(line):
            body = [line[found.end() :]]
            if found["speaker"]:  # a notice has none
                speaker = found["speaker"].translate(_UNMARKED).lstrip("~ \u202f")
                messages.append((_stamp(found["stamp"]), speaker, body))
        else:
            body.append(line)
    # The file's order is the true one, even where the phone changed time zone.
    times = itertools.accumulate(_times([stamp for stamp, _, _ in messages]), max)
    for time, (_, speaker, body) in zip(times, messages, strict=True):
        yield Post(time, speaker, _written("".join(body)), is_local=True)


def _written(text: str) -> str:
    text = _PLACEHOLDER.sub("", _MENTION.sub("", text.strip())).translate(_UNMARKED).strip()
    return "" if text.rstrip(".。").lower() in _NOTICES else text


def _stamp(text: str) -> _Stamp:
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    is_date_first = re.match(_DATE, text)
    day, time = (numbers[:3], numbers[3:]) if is_date_first else (numbers[-3:], numbers)
    return _Stamp(tuple(day), time[0], time[1], "".join(filter(str.isalpha, text)).lower())


def _times(stamps: list[_Stamp]) -> list[int]:
    """Nothing says if 3/1 is in March, so take the reading in which time runs most smoothly."""
    words = sorted({stamp.words for stamp in stamps})
    afternoons: list[set[str] | None] = [None]  # a 24-hour clock
    if any(words) and all(1 <= stamp.hour <= 12 for stamp in stamps):
        known = set(filter(_AFTERNOON.search, words))
        afternoons = [known] if known else [{word} for word in words[:8]]
    readings = []
    for order, afternoon in itertools.product(_DATE_ORDERS, afternoons):
        with contextlib.suppress(ValueError):
            readings.append([_seconds(stamp, order, afternoon) for stamp in stamps])
    return min(readings, key=_roughness, default=[0] * len(stamps))


def _seconds(stamp: _Stamp, order: tuple[int, int, int], afternoon: set[str] | None) -> int:
    year, month, day = (stamp.date[at] for at in order)
    if day > 31:
        raise ValueError(day)
    first = date(year + 2000 * (year < 100), month, 1)  # not all are Gregorian, so any day fits
    days = first.toordinal() - _EPOCH + day - 1
    hour = stamp.hour if afternoon is None else stamp.hour % 12 + 12 * (stamp.words in afternoon)
    return (24 * days + hour) * HOUR + 60 * stamp.minute


def _roughness(times: list[int]) -> tuple[int, int]:
    steps = [later - earlier for earlier, later in itertools.pairwise(times)]
    return sum(step < 0 for step in steps), sum(map(abs, steps))
