"""A profile's file: who can read it, what it holds, and what it survives."""

import contextlib
import sqlite3
import stat
import subprocess
import sys

import pytest

import cubbylm
from cubbylm.errors import ProfileFileError
from tests.offered import words

LEARNER = """
import sys, cubbylm
profile = cubbylm.Profile(sys.argv[1])
for number in range(int(sys.argv[3])):
    profile.learn_all([f"{sys.argv[2]} says {number} " + "and so on " * 300] * 2)
    print(number, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ana.db"


def learner(path, name, count):
    command = [sys.executable, "-c", LEARNER, path, name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def bytes_beside(path):
    return b"".join(each.read_bytes() for each in path.parent.iterdir())


def run_sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


def test_all_that_was_taught_is_there_on_reopening(model, path, unseen):
    with cubbylm.Profile(path) as profile:
        profile.learn_all(["Ask Wojciech", "Wojciech knows", unseen[0][:2]])
        profile.block("you")
        profile.approve("Kind regards from us all")
        before = model.session(profile=profile).suggest("Ask W")
    with cubbylm.Profile(path) as profile:
        assert profile.documents() == ["Ask Wojciech", "Wojciech knows", unseen[0][:2]]
        assert (profile.blocked(), profile.approved()) == (["you"], ["Kind regards from us all"])
        assert model.session(profile=profile).suggest("Ask W") == before


@pytest.mark.skipif(sys.platform == "win32", reason="no file modes")
@pytest.mark.parametrize("is_linked", [False, True])
def test_only_its_owner_can_read_it(path, is_linked):
    if is_linked:
        path.symlink_to(path.with_name("elsewhere.db"))
    with cubbylm.Profile(path) as profile:
        profile.learn("Ask Wojciech")
        profile.forget("Ask")
    assert {stat.S_IMODE(each.stat().st_mode) for each in path.parent.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Call me on 07700 900123 today", "900123"),
        ("Write to ana@example.org today", "ana@"),
        ("The order is ZX-48213 today", "48213"),
        ("My password is purple monkey. Bye for today", "monkey"),
        ("Try lamp!guitar#Leeds today", "guitar"),
        ("Mein Passwort ist Sonnenblume. Bis today", "Sonnenblume"),
        ("電話は09012345678です today", "12345678"),
    ],
)
def test_an_identifier_or_a_secret_never_reaches_it(path, text, secret):
    with cubbylm.Profile(path) as profile:
        profile.learn_all([text, [{"role": "user", "content": text}]] * 6)
        assert b"today" in bytes_beside(path)
        assert secret.encode() not in bytes_beside(path)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_what_is_forgotten_leaves_its_bytes(path, journal):
    cubbylm.Profile(path).close()
    run_sql(path, f"PRAGMA journal_mode = {journal}")
    with cubbylm.Profile(path) as profile:
        profile.learn_all(f"Ask Wojciech {'again ' * count}" for count in range(0, 2000, 40))
        profile.block("Wojciech again")
        profile.approve("Dear WOJCIECH, hello")
        assert profile.forget("wojciech") == 52
        assert b"wojciech" not in bytes_beside(path).lower()
        assert b"again" in bytes_beside(path)
        profile.clear()
        assert b"again" not in bytes_beside(path)


@pytest.mark.parametrize("size", [20, 300, 600, 990])
def test_past_its_size_the_oldest_text_goes_and_phrases_stay(size):
    profile = cubbylm.Profile(max_size="1kB")
    profile.block("you")
    texts = [f"Note {number} ".ljust(size, ".") for number in range(120)]
    for count, text in enumerate(texts, 1):
        profile.learn(text)
        kept = profile.documents()
        assert kept == texts[count - len(kept) : count]
        assert max(min(count * size, 750 - size), size) <= len(kept) * size <= 1000
    assert profile.blocked() == ["you"]


def test_text_that_has_gone_is_not_offered_and_its_room_is_used_again(model, path):
    with cubbylm.Profile(path, max_size=20_000) as profile:
        profile.learn_all(["Ask Wojciech", "Wojciech knows"])
        session = model.session(profile=profile)
        assert "Wojciech" in words(session, "Woj")
        for _ in range(40):
            profile.learn("and so on " * 1000)
        assert "Wojciech" not in words(session, "Woj")
    assert path.stat().st_size < 100_000


def test_a_kill_loses_nothing_that_was_learned_and_leaves_no_half(path):
    for name in ("Ana", "Ben"):
        with learner(path, name, 10**6) as process:
            done = [process.stdout.readline() for _ in range(15)]
            process.kill()
            done += process.stdout.readlines()
        with cubbylm.Profile(path) as profile:
            kept = [each for each in profile.documents() if each.startswith(name)]
        assert len(kept) in (2 * len(done), 2 * len(done) + 2)
        assert run_sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_processes_share_it_and_a_session_sees_their_text_at_the_next_key(model, path):
    names = "Wojciech", "Xochitl"
    with (
        learner(path, names[0], 20) as first,
        learner(path, names[1], 20) as second,
        cubbylm.Profile(path) as profile,
    ):
        session = model.session(profile=profile)
        while first.poll() is None or second.poll() is None:
            session.suggest("and so ")
        assert (first.returncode, second.returncode) == (0, 0)
        assert len(profile.documents()) == 80
        assert [words(session, name[:3])[0] for name in names] == [*names]
        with cubbylm.Profile(path) as other:
            other.forget("Xochitl")
        assert "Xochitl" not in words(session, "Xoc")


def newer_profile(path):
    cubbylm.Profile(path).close()
    run_sql(path, "PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (newer_profile, "needs a newer CubbyLM"),
        (lambda path: path.write_text("Dear diary\n" * 50), "not a CubbyLM profile"),
        (lambda path: run_sql(path, "CREATE TABLE orders (id)"), "not a CubbyLM profile"),
        (lambda path: cubbylm.Memory(path).close(), "not a CubbyLM profile"),
    ],
)
def test_any_other_file_is_refused_and_left_as_it_was(path, make, complaint):
    make(path)
    before = bytes_beside(path)
    with pytest.raises(ProfileFileError, match=complaint):
        cubbylm.Profile(path)
    assert bytes_beside(path) == before


def test_a_file_that_was_cut_short_or_closed_gives_a_clear_error(path):
    with cubbylm.Profile(path) as profile:
        profile.learn("and so on " * 5000)
    with pytest.raises(ProfileFileError, match="closed"):
        profile.learn("more")
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(ProfileFileError, match="malformed"), cubbylm.Profile(path) as profile:
        profile.documents()
