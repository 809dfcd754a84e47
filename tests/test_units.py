"""Scripts without spaces get short units that someone has written."""

import random
from typing import NamedTuple

import pytest

import cubbylm
from cubbylm.tokens.words import LONGEST_UNIT
from tests.offered import accepted, gives_away, scanned, taught, words

GRAMMARS = {
    "Japanese": [
        "管理者は 利用者は このコマンドは 開発者が",
        "新しい 古い すべての 必要な",
        "パッケージを 設定ファイルを ディレクトリを 文書を",
        "インストールします。 削除します。 確認できます。 更新してください。",
    ],
    "Chinese": [
        "管理员 用户 这个命令 开发者",
        "可以 必须 已经 不会",
        "安装 删除 检查 更新",
        "软件包。 配置文件。 所有目录。 操作系统。",
    ],
}


class Language(NamedTuple):
    model: cubbylm.Model
    text: str
    unseen: list[str]


@pytest.fixture(scope="module", params=GRAMMARS)
def language(request):
    dice, slots = random.Random(0), [each.split() for each in GRAMMARS[request.param]]
    texts = ["".join(dice.choice(slot) for slot in slots * 2) for _ in range(208)]
    return Language(cubbylm.train(texts[8:]), "\n".join(texts[8:]), texts[:8])


def test_units_are_short_and_real_and_keep_what_was_typed(language):
    session, count = language.model.session(), 0
    for draft in (text[:end] for text in language.unseen for end in range(len(text))):
        for unit, start, _ in session.suggest(draft, 5):
            assert len(unit) <= LONGEST_UNIT and "。" not in unit[:-1]
            assert unit in language.text
            assert unit.startswith(draft[start:]) and start + len(unit) > len(draft)
            count += 1
    assert count > 200


def test_units_save_keys(language):
    session, keys = language.model.session(), 0
    for text in language.unseen:
        draft = ""
        while draft != text:
            right = filter(text.startswith, accepted(session, draft))
            draft, keys = max([text[: len(draft) + 1], *right], key=len), keys + 1
    assert keys < 0.65 * sum(map(len, language.unseen))


def test_letters_go_on_with_real_text(language):
    session = language.model.session()
    for text in language.unseen:
        assert scanned(session, text[:1], 2) in language.text


def test_a_name_in_new_characters_needs_two_documents(language):
    profile = taught("齋藤鷗外に会う")
    session = language.model.session(profile=profile)
    assert not gives_away(session, "齋藤鷗外")
    profile.learn("明日は齋藤鷗外と")
    assert accepted(session, "齋")[0].startswith("齋藤鷗外")


def test_a_unit_that_holds_a_blocked_word_is_not_offered(language):
    profile, text = cubbylm.Profile(), language.unseen[0]
    session = language.model.session(profile=profile)
    blocked = accepted(session, text[:1])[0][:2]
    profile.block(blocked)
    assert not any(blocked in each for each in accepted(session, text[:1], 10))
    assert not any(blocked in each for each in words(session, "", 10))


def test_an_approved_phrase_comes_in_units_and_whole_as_ghost_text(language):
    profile, phrase = cubbylm.Profile(), "ご連絡いただきまして誠にありがとうございます。"
    profile.approve(phrase)
    session = language.model.session(profile=profile)
    assert session.complete(phrase[:3]) == phrase[3:]
    [unit] = words(session, phrase[:3], 1)
    assert len(unit) <= LONGEST_UNIT and phrase[3:].startswith(unit)
