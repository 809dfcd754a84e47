"""One mail, as an `.eml` file holds it, or an mbox of many."""

import contextlib
import email
import email.errors
import email.header
import email.policy
import email.utils
import re
from collections.abc import Iterable, Iterator
from email.message import EmailMessage

from cubbylm.corpus.decoding import TextFile, encoding_of
from cubbylm.corpus.exports import expecting
from cubbylm.corpus.exports.archive import Mail
from cubbylm.corpus.exports.mailtext import html_text, own_words

_HEADERS = re.compile(r"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t]++\S.*\n)*)+")
_SECOND_HEADER = re.compile(r"(?im)^(?:to|date|subject|message-id|received|mime-version):")
_SEPARATOR = re.compile(rb"From \S+ .{0,40}\d:\d\d.{0,12} \d{4}")
_ID = re.compile(r"<[^<>\s]+>")
_REPLY_PREFIX = re.compile(r"(?:\s*[^\W\d]{1,4}(?:\[\d+\])? ?[:：])+")  # Re, Fwd, AW, 回复


def is_mail(opening: str) -> bool:
    found = _HEADERS.match(opening)
    headers = found[0] if found else ""
    return bool(re.search("(?im)^from:", headers) and _SECOND_HEADER.search(headers))


def read_mail(file: TextFile, encoding: str | None) -> Iterator[Mail]:
    """`encoding` overrules what each mail declares."""
    for number, source in enumerate(_split(file.byte_lines()), 1):
        with expecting(f"{file.name}, mail {number}"):
            found = _mail(email.message_from_bytes(source, policy=email.policy.default), encoding)
        yield found


def _split(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The standard library's `mailbox` reads only a file that it can seek in."""
    source, is_mbox = bytearray(), False
    for line in lines:
        if (is_mbox or not source) and _SEPARATOR.match(line):
            if source:
                yield bytes(source)
            source, is_mbox = bytearray(), True
        elif source or line.strip():
            source += line[1:] if is_mbox and line.startswith(b">From ") else line
    if source:
        yield bytes(source)


def _mail(message: EmailMessage, encoding: str | None) -> Mail:
    # Raw, because the parsers of addresses and ids raise on some that real mail has.
    headers = {name.lower(): value for name, value in message.raw_items()}
    sender, receiver = (_address(headers.get(name, "")) for name in ("from", "to"))
    references = _ID.findall(headers.get("references", "") + headers.get("in-reply-to", ""))
    subject = str(message.get("subject", ""))
    prefix = _REPLY_PREFIX.match(subject)
    topic = subject[prefix.end() if prefix else 0 :].strip(), frozenset((sender, receiver))
    is_reply = bool(references or prefix)
    text = own_words(_body(message, encoding), is_reply)
    own_id = next(iter(_ID.findall(headers.get("message-id", ""))), None)
    time, name = _time(headers.get("date", "")), _name(headers.get("from", ""))
    return Mail(time, sender, text, own_id, references, topic, is_reply, name)


def _name(header: str) -> str | None:
    name = header.rpartition("<")[0].encode(errors="surrogateescape").decode(errors="replace")
    if "=?" in name:
        with contextlib.suppress(LookupError, ValueError, email.errors.HeaderParseError):
            name = str(email.header.make_header(email.header.decode_header(name)))
    return " ".join(name.split()).strip('"') or None


def _address(header: str) -> str:
    found = re.search(r"<([^<>]+)>", header)
    return (found[1] if found else header.partition(",")[0]).strip().lower()


def _time(header: str) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if fields := email.utils.parsedate_tz(header):
            return email.utils.mktime_tz(fields)
    return 0


def _body(message: EmailMessage, encoding: str | None) -> str:
    for kind in ("plain", "html"):
        part = message.get_body((kind,))
        data = part.get_payload(decode=True) if part is not None else None
        if part is None or not isinstance(data, bytes) or not data.strip():
            continue
        text = re.sub(r"\r\n?", "\n", _decoded(data, encoding or part.get_content_charset()))
        if str(part.get_param("format")).lower() == "flowed":  # RFC 3676
            space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
            text = re.sub(r"(?<!^--) \n(?=[^>\n])", space, text, flags=re.MULTILINE)
        return html_text(text) if kind == "html" else text
    return ""


def _decoded(data: bytes, charset: str | None) -> str:
    """Mail often declares no charset, or one that it is not in."""
    with contextlib.suppress(LookupError, ValueError):
        # What says Latin-1 is Windows-1252, as browsers read it.
        return data.decode("cp1252" if charset == "iso-8859-1" else charset or "ascii")
    return data.decode(encoding_of(data) or "utf-8", "replace")
