"""What WhatsApp, Slack, Telegram, ChatGPT and mail programs export."""

import gzip
import json
from datetime import datetime, timedelta
from email.message import EmailMessage

import pytest

import cubbylm
from cubbylm import CubbyError
from cubbylm.corpus.files import Files

TEXTS = ["Hi, I cannot sign in.", "What is it?", "My password is Plum7Harbor.", "I have reset it."]
SPEAKERS = ["Mira Tolland", "Desk"] * 2
CHAT = list(zip(["user", "assistant"] * 2, TEXTS, strict=True))
NOON = 1772366400


def whatsapp(texts=TEXTS):
    return "".join(
        f"3/1/26, 9:0{n} AM - {SPEAKERS[n % 2]}: {text}\n" for n, text in enumerate(texts)
    )


def slack_post(user, text, seconds=0, **fields):
    return {"type": "message", "user": user, "text": text, "ts": f"{NOON + seconds}.0001", **fields}


def telegram_chat(texts=TEXTS, speakers=SPEAKERS, number=1):
    common = {"type": "message", "date": "2026-03-01T09:00:00"}
    messages = [
        {**common, "from": name, "text": text} for name, text in zip(speakers, texts, strict=False)
    ]
    joined = {**common, "type": "service", "actor": "Desk", "text": "joined"}
    return {"name": "Desk", "type": "personal_chat", "id": number, "messages": [joined, *messages]}


def chatgpt_node(parent, role, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": parts}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **fields}}


def mail(sender, text, subtype="plain", charset="utf-8", cte="quoted-printable", **headers):
    message = EmailMessage()
    message["From"] = f"{sender} <{sender.split()[0].lower()}@example.org>"
    for name, value in {"Subject": "Signing in", **headers}.items():
        message[name.replace("_", "-")] = value
    message.set_content(text, subtype, charset, cte)
    return message.as_bytes()


def thread():
    """Each mail quotes the one before."""
    for n, (sender, text) in enumerate(zip(SPEAKERS, TEXTS, strict=True)):
        quote = f"\n\nOn 1 March 2026, {SPEAKERS[n - 1]} wrote:\n> {TEXTS[n - 1]}" * bool(n)
        headers = {"Message_ID": f"<{n}@example.org>", "Date": f"{n + 1} Mar 2026 09:00 +0000"}
        headers |= {"In_Reply_To": f"<{n - 1}@example.org>"} if n else {}
        yield mail(sender, text + quote, **headers)


def mbox(mails):
    return b"".join(b"From x@example.org Sun Mar  1 09:00:00 2026\n" + m + b"\n" for m in mails)


NODES = {f"n{n}": chatgpt_node(f"n{n - 1}", *message) for n, message in enumerate(CHAT)}
EXPORTS = {
    "WhatsApp": whatsapp([*TEXTS, "<Media omitted>"]),
    "Slack": json.dumps(list(map(slack_post, SPEAKERS, TEXTS)), indent=1),
    "Telegram": json.dumps(telegram_chat(), indent=1),
    "ChatGPT": json.dumps([{"mapping": NODES, "current_node": "n3"}]),
    "mbox": mbox(thread()).decode(),
}


@pytest.fixture
def read(tmp_path):
    def chats(content):
        """Of one file's content, or of a folder's by name."""
        for name, each in (content if isinstance(content, dict) else {"file": content}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(each if isinstance(each, bytes) else each.encode())
        documents = list(Files([tmp_path]))
        assert all(each.is_chat for each in documents)
        return [each.messages for each in documents]

    return chats


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_one_chat_however_it_is_saved(read, name):
    text = EXPORTS[name]
    windows = text.replace("\n", "\r\n")
    for content in (gzip.compress(text.encode()), *map(windows.encode, ("utf-8-sig", "utf-16"))):
        assert read(content) == [CHAT]


@pytest.mark.parametrize("content", [*EXPORTS.values(), mail("Mira", TEXTS[2]).decode()], ids=len)
def test_a_piped_export_gives_no_password(cli, tmp_path, content):
    words = "train", "-", "-o", tmp_path / "model", "--json"
    assert cli(*words, stdin=content.encode()).json()["chats"] == 1
    assert "Plum" not in cubbylm.load(tmp_path / "model").complete("My password is")


@pytest.mark.parametrize(
    ("stamp", "halves"),
    [
        ("%m/%d/%y, %I:%M\u202f@ - ", ("AM", "PM")),
        ("\u200e[%m/%d/%y, %I:%M:%S\u202f@] ", ("AM", "PM")),
        ("%d/%m/%Y, %I:%M\xa0@ - ", ("a.\xa0m.", "p.\xa0m.")),
        ("%Y/%m/%d @%I:%M - ", ("上午", "下午")),
        ("%Y. %m. %d. @ %I:%M - ", ("오전", "오후")),
        ("%d\u200f/%m\u200f/%Y، %I:%M @ - ", ("ص", "م")),
        ("%d/%m/%y, %I:%M @ - ", ("π.μ.", "μ.μ.")),
        ("[%I:%M @, %m/%d/%Y] ", ("am", "pm")),
        ("%d.%m.%y, %H:%M - ", ("", "")),
        ("%d-%m-%Y %H:%M - ", ("", "")),
        ("%d/%m/%Y à %H:%M - ", ("", "")),
        ("[%d.%m.%Y klo %H.%M.%S] ", ("", "")),
        ("[%Y-%m-%d %H:%M:%S] ", ("", "")),
    ],
)
def test_whatsapp_is_cut_at_silences_in_any_locale(read, stamp, halves):
    def conversation(start, speakers):
        for n, (speaker, text) in enumerate(zip(speakers, TEXTS, strict=True)):
            time = start + timedelta(minutes=5 * n)
            yield f"{time.strftime(stamp).replace('@', halves[time.hour // 12])}{speaker}: {text}\n"

    lines = [
        *conversation(datetime(2026, 3, 1, 23, 50), SPEAKERS),
        *conversation(datetime(2026, 3, 2, 11, 50), SPEAKERS[::-1]),
        *conversation(datetime(2026, 3, 2, 21, 0), SPEAKERS),
    ]
    desk_first = list(zip(["assistant", "user"] * 2, TEXTS, strict=True))
    assert read("".join(lines)) == [CHAT, desk_first, CHAT]


def test_a_late_first_answer_stays_with_its_question(read):
    lines = "1/3/26, 22:00 - Mira: Hi\n2/3/26, 09:00 - Desk: Hello\n"
    assert read(lines) == [[("user", "Hi"), ("assistant", "Hello")]]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("One\n\nTwo: three", "One\n\nTwo: three"),
        ("Use <b> or see example.org (ours)", "Use <b> or see example.org (ours)"),
        ("Fine <This message was edited>", "Fine"),
        ("Gut \u200e<Diese Nachricht wurde bearbeitet.>", "Gut"),
        ("IMG-20260301-WA0001.jpg (archivo adjunto)\nMira", "Mira"),
        ("@\u2068Desk\u2069 look", "look"),
        ("<Médias omis>", None),
        ("<メディアなし>", None),
        ("\u200eBild weggelassen", None),
        ("\u200e<attached: 00000012-PHOTO-2026-03-01.jpg>", None),
        ("Bill.pdf • \u200e2 pages \u200edocument omitted", None),
        ("Se eliminó este mensaje.", None),
        ("This message was deleted", None),
    ],
)
def test_whatsapp_keeps_only_what_people_wrote(read, written, text):
    notices = "3/1/26, 8:00 AM - Messages are encrypted.\nTap to learn more.\n"
    notices += '3/1/26, 8:01 AM - Desk changed the subject to "Re: lamps"\n'
    assert read(notices + whatsapp([*TEXTS, written])) == [CHAT + [("user", text)] * bool(text)]


@pytest.mark.parametrize(
    "text", ["[2026-03-01 09:00:00] app.ERROR: no disk", "3/1/26, 9:00 - Went out", "From: me"]
)
def test_a_log_or_a_diary_is_prose(tmp_path, text):
    (tmp_path / "file").write_text(f"{text}\n{text}")
    assert list(Files([tmp_path])) == [([("user", f"{text}\n{text}")], False)]


def test_a_slack_folder(read, tmp_path):
    midnight, day = 12 * 3600, 24 * 3600
    first = slack_post("U1", "<@U2> see <https://a.org|this> &amp; <#C1|help>", midnight - 60)
    days = {
        "users.json": [{"id": "U1", "name": "mira", "profile": {"real_name": "Mira"}}],
        "channels.json": [{"id": "C1", "name": "help", "members": ["U1"]}],
        "help/2026-03-01.json": [slack_post("U1", "joined", subtype="channel_join"), first],
        "help/2026-03-02.json": [slack_post("U2", "1 &lt; 2 <https://b.org>", midnight + 60)],
        "help/2026-03-05.json": [
            slack_post("U2", "Late", 4 * day, thread_ts=first["ts"]),
            slack_post("U3", "New", 4 * day + 8 * 3600),
        ],
        "other/2026-03-01.json": [slack_post("U3", "Elsewhere", midnight)],
    }
    expected = [
        [("user", "see this & #help"), ("assistant", "1 < 2 https://b.org"), ("assistant", "Late")],
        [("user", "New")],
        [("user", "Elsewhere")],
    ]
    assert read({name: json.dumps(each) for name, each in days.items()}) == expected
    listed = Files(sorted(tmp_path.glob("*/*.json")))
    assert [each.messages for each in listed] == expected


def test_a_whole_telegram_account(read):
    parts = ["It is ", {"type": "code", "text": "late"}, {"type": "mention", "text": "@desk"}]
    other = telegram_chat(["Hello", "", parts], ["Desk", "Tom", "Tom"], 2)
    export = {"about": "", "chats": {"list": [telegram_chat()]}, "left_chats": {"list": [other]}}
    assert read(json.dumps(export)) == [CHAT, [("assistant", "Hello"), ("user", "It is late")]]


def test_chatgpt_gives_what_its_last_branch_showed(read):
    hidden = {"is_visually_hidden_from_conversation": True}
    nodes = {
        "root": {"parent": None, "message": None},
        "a": chatgpt_node("root", "user", "About me", metadata=hidden),
        "b": chatgpt_node("a", "user", {"asset_pointer": "x"}, "Look", kind="multimodal_text"),
        "c": chatgpt_node("b", "assistant", "search()", recipient="web"),
        "d": chatgpt_node("c", "tool", "Results"),
        "e": chatgpt_node("d", "assistant", "A lamp. \ue200cite\ue202turn0\ue201"),
        "retried": chatgpt_node("b", "assistant", "A kettle."),
    }
    export = json.dumps([{"mapping": nodes, "current_node": "e"}])
    page = f"<html><head><title>ChatGPT Data Export</title><script>var jsonData = {export}"
    chats = read({"conversations.json": export, "chat.html": page})
    assert chats == [[("user", "Look"), ("assistant", "A lamp.")]]


def test_a_damaged_export_is_named(read):
    with pytest.raises(
        CubbyError, match=r"line 1: the ChatGPT conversation is damaged: it lacks 'author'"
    ):
        read(json.dumps({"mapping": {"a": {"message": {"id": 1}}}, "current_node": "a"}))
    with pytest.raises(CubbyError, match="file, mail 1 is damaged"):
        read("From: a@example.org\nTo: b\n" + "Content-Type: message/rfc822\n\n" * 1000)


def test_a_thread_is_one_conversation_across_files(read):
    files = {f"{9 - n}.eml": each for n, each in enumerate(thread())}
    files |= {"copy.eml": files["9.eml"], "other.eml": mail("Tom", "Hi", Subject="Lamps")}
    files["answer.eml"] = mail("Tom", "Anyone?", Subject="RE: Lamps")
    assert read(files) == [[("user", "Hi"), ("user", "Anyone?")], CHAT]


@pytest.mark.parametrize(
    ("subtype", "body"),
    [
        ("plain", "Café\n\nAm 1.3.2026 um 09:00 schrieb Mira <\nmira@example.org>:\n\n> Old\n>"),
        ("plain", "> Old\n\nCafé\n\n-- \nMira Tolland"),
        ("plain", "Café\n\nOn 1 March 2026, Mira <mira@example.org> wrote:\n\nOld"),
        ("plain", "Café\n\n-----Original-----\nVon: Mira\nAm: 1.3.2026 09:00\nAn: Desk\n\nOld"),
        ("html", "<style>p {}</style><p>Caf&eacute;</p>Mira wrote:<blockquote>Old</blockquote>"),
        ("html", "Café<hr><b>From:</b> M<br>\n<b>Sent:</b> 1 May 2026 9:00<br>To: D<p>Old</p>"),
    ],
)
def test_quoted_mail_is_left_out(read, subtype, body):
    assert read(mail("Desk", body, subtype, Subject="Re: Hi")) == [[("user", "Café")]]


def test_each_mail_has_its_own_charset_and_its_plain_part_is_read(read):
    both = EmailMessage()
    both["From"], both["To"] = "a@example.org", "b@example.org"
    both.set_content("From here on, plain")
    both.add_alternative("<p>Rich</p>", "html")
    both.add_attachment("Attached")
    mails = [
        mail("Ana", "Привет", charset="koi8-r", cte="8bit"),
        mail("Bo", "Grüße", cte="8bit"),
        both.as_bytes().replace(b"\nFrom here", b"\n>From here"),
    ]
    assert read(mbox(mails)) == [[("user", t)] for t in ("Привет", "Grüße", "From here on, plain")]
