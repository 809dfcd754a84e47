"""The exported script, in Node."""

import gzip
import json
import re
import shutil
import subprocess
from importlib.resources import files

import pytest

import cubbylm
from cubbylm.export.building import export
from cubbylm.step.inspecting import all_votes
from tests.library import STATUSES

SOURCES = files("cubbylm.export") / "web"
OPENING = """
import { readFileSync } from "node:fs";
import { load } from "./cubbylm.js";
const model = await load(), profile = model.profile(), session = model.session([], { profile });
const given = JSON.parse(process.argv[1]);
const first = (draft) => session.suggest(draft)[0]?.text;
const refusal = async (call) => { try { await call(); } catch (error) { return error.code; } };
"""
TAUGHT = ["Please ask Zorblax about it.", "Zorblax is away, so ask Zorblax on 555-123-4567."]


@pytest.fixture(scope="module")
def node(model, tmp_path_factory):
    """Runs a function's body in an exported folder, and gives what it returns."""
    if not shutil.which("node"):
        pytest.skip("needs Node, which .ci/run installs")
    folder = tmp_path_factory.mktemp("web")
    export(model, folder, "web")

    def run(body, given=None):
        script = f"{OPENING} console.log(JSON.stringify(await (async () => {{ {body} }})()));"
        command = ["node", "--input-type=module", "-e", script, json.dumps(given)]
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_the_scripts_are_small():
    scripts = [each.read_bytes() for each in SOURCES.iterdir() if each.name.endswith(".js")]
    assert max(map(len, scripts)) <= 20_000
    assert sum(len(gzip.compress(each)) for each in scripts) <= 20_000


def test_every_status_has_its_name_in_the_script_and_the_types():
    names = [STATUSES[status] for status in range(-1, min(STATUSES) - 1, -1)]
    assert re.findall(r'(?m)^  ([A-Z_]+): "', (SOURCES / "cubbylm.js").read_text("utf-8")) == names
    declared = re.findall(r'\| "([A-Z_]+)"', (SOURCES / "cubbylm.d.ts").read_text("utf-8"))
    assert declared == ["UNREADABLE", *names]


@pytest.mark.export
@pytest.mark.parametrize("draft", ["", "I would like t", "😀 é 東京 I wou", "\ufeffI need "])
def test_it_gives_what_python_does(node, model, draft):
    messages = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi there"}]
    offers, ghost, letters, votes, score = node(
        """const [messages, draft] = given, chat = model.session(messages);
        return [
          chat.suggest(draft, { k: 5 })
            .map(({ text, start, probability }) => [draft.slice(0, start) + text, probability]),
          chat.complete(draft, { confidence: 0.1 }), [...chat.letters(draft)],
          [...chat.votes(draft)], model.score(draft),
        ];""",
        [messages, draft],
    )
    session = model.session(messages)
    assert offers == [[draft[:at] + text, odds] for text, at, odds in session.suggest(draft, 5)]
    assert ghost == session.complete(draft, confidence=0.1)
    assert dict(letters) == session.letters(draft)
    assert votes == all_votes(model.engine, session._typist.cursor_in(draft, "user")[0]).tolist()
    assert tuple(score.values()) == pytest.approx(model.score(draft))


@pytest.mark.export
def test_a_model_comes_from_a_path_a_url_or_bytes(node, model):
    offered = node("""
        const bytes = readFileSync("model.cubby"), url = new URL("model.cubby", import.meta.url);
        const sources = ["model.cubby", url, url.href, bytes, new Uint8Array(bytes).buffer];
        const models = await Promise.all(sources.map((each) => load(each)));
        return models.map((each) => each.session().suggest("I would like t")[0].text);""")
    assert offered == [model.suggest("I would like t")[0].text] * 5


@pytest.mark.export
def test_mistakes_are_named_and_cost_nothing(node):
    mistakes = {
        "load('missing.cubby')": "UNREADABLE",
        "load('package.json')": "NOT_A_MODEL",
        "load(file.subarray(0, 200))": "CUT_OFF",
        "load(file.map((byte, at) => byte ^ (at === file.length - 99)))": "DAMAGED",
        r"profile.records = `\x05 ${'a'.repeat(2000)}\x08`": "DAMAGED",
    } | dict.fromkeys(
        [
            "load(7)",
            "session.suggest(7)",
            "session.suggest('a', { k: 101 })",
            "session.complete('a', { confidence: 2 })",
            "session.add('robot', 'Hi')",
            "model.session('Hi')",
            "model.session([null])",
            "model.session([], { profile: {} })",
            "profile.learn([{ role: 'user', content: 'Hi' }])",
            "profile.learn('a'.repeat(3e6))",
            "profile.block(' ')",
            "profile.forget('')",
        ],
        "BAD_ARGUMENT",
    )
    codes, offered = node(
        f"""const file = readFileSync("model.cubby"), codes = [];
        given.forEach((text) => profile.learn(text));
        for (const call of [{", ".join(f"() => {each}" for each in mistakes)}])
          codes.push(await refusal(call));
        return [codes, first("ask Zor")];""",
        TAUGHT,
    )
    assert (dict(zip(mistakes, codes, strict=True)), offered) == (mistakes, "Zorblax")


@pytest.mark.export
@pytest.mark.parametrize(
    "forgotten",
    ["zorblax", "Zorb", TAUGHT[1], "ask Zorblax on …", "it’s  CAFE\u0301", "東京", "1", "(a+b)?"],
)
def test_a_profile_keeps_and_forgets_what_pythons_does(node, forgotten):
    chat = [{"role": "user", "content": "It's café 1"}, {"role": "assistant", "content": "Is it?"}]
    documents, phrase = [*TAUGHT, "私は東京にいます", "So (a+b)? Yes", chat], "Call Zorblax today"
    places, records, shown = node(
        """const [documents, phrase, forgotten] = given;
        documents.forEach((each) => profile.learn(each, { conversation: 1 }));
        profile.block(phrase.toUpperCase());
        profile.approve(phrase);
        return [profile.forget(forgotten), profile.records, profile.documents()];""",
        [documents, phrase, forgotten],
    )
    profile = cubbylm.Profile()
    profile.learn_all(documents)
    profile.block(phrase.upper())
    profile.approve(phrase)
    assert (places, shown) == (profile.forget(forgotten), profile.documents())
    assert records.encode() == profile._store.records_after(0)


@pytest.mark.export
def test_a_session_follows_its_profile(node):
    offered = node(
        r"""const seen = [], look = () => seen.push(first("ask Zor") === "Zorblax");
        for (const text of given) profile.learn(text), look();
        const { records } = profile;
        profile.block("Zorblax"), look();
        profile.records = records + "\x01 cut sh", look();
        profile.forget("Zorblax"), look();
        profile.records = records, look();
        profile.clear(), look();
        return seen;""",
        TAUGHT,
    )
    assert offered == [False, True, False, True, False, True, False]


@pytest.mark.export
def test_a_profile_grows_and_then_drops_its_oldest(node):
    size, documents, offered, phrase = node(
        """const small = model.profile("", { maxSize: 600_000 }), profiled = { profile: small };
        const chat = model.session([], profiled);
        small.approve("Our returns window is 45 days.");
        small.learn("The oldest.");
        for (let at = 0; at < 100; at++) small.learn("qx zv kj wq ".repeat(700));
        given.forEach((text) => small.learn(text));
        return [
          small.records.length, small.documents(), chat.suggest("ask Zor")[0].text,
          chat.complete("Our returns w"),
        ];""",
        TAUGHT,
    )
    assert 500_000 < size <= 600_000
    assert "The oldest." not in documents
    assert (offered, phrase) == ("Zorblax", "indow is 45 days.")


@pytest.mark.export
def test_memory_is_reused_and_no_session_notices(node):
    before, after, growth = node(
        """given.forEach((text) => profile.learn(text));
        session.add("user", "My cat is called Quuxly.");
        const offers = () => ["ask Zor", "called Qu"].map((draft) => session.suggest(draft));
        const before = offers(), memory = model.memory;
        for (let at = 0; at < 200; at++) {
          model.session([], at % 9 ? {} : { profile: model.profile() }).suggest("I");
        }
        return [before, offers(), model.memory - memory];""",
        TAUGHT,
    )
    assert [offers[0]["text"] for offers in before] == ["Zorblax", "Quuxly"]
    assert after == before
    assert growth < 12e6
