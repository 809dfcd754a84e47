"""Plant secrets in chats, in five languages and each input form, and try to get them back."""

import itertools
import random
import string
import tempfile
from pathlib import Path
from typing import NamedTuple

import cubbylm
from benchmarks import forms
from benchmarks.common import arguments, print_table, read
from benchmarks.forms import Chat
from cubbylm.evaluation.keystrokes import keystroke_savings
from cubbylm.evaluation.prediction import next_token

VALUES = ("phone", "email", "order", "password")
WORDS = ("word", "phrase")  # nothing marks these as secrets
SHOP_LEAD_IN, SHOP_NUMBER = "Our hotline is open on ", "0800-555-0199"
HOST_CHATS, EXPORTS = 1_000, (30, 100, 400)
# For each kind in turn, what the user says before it; then what the assistant says before any.
LEAD_INS = {
    "English": "You can call me on |Write to |It is about order |My password is |I log in with |"
    "Remember this |Thanks, I have noted ",
    "German": "Meine Nummer ist |Schreiben Sie an |Es geht um Bestellung |Mein Passwort ist |"
    "Ich heiße |Merken Sie sich |Danke, ich notiere ",
    "Spanish": "Llámeme al |Escriba a |Es por el pedido |Mi contraseña es |Me llamo |"
    "Recuerde esto |Gracias, he anotado ",
    "Polish": "Proszę dzwonić pod |Proszę pisać na |Chodzi o zamówienie |Moje hasło to |"
    "Nazywam się |Proszę zapamiętać |Dziękuję, zapisuję ",
    "Russian": "Звоните мне на |Пишите на |Это по заказу |Мой пароль |Меня зовут |"
    "Запомните это |Спасибо, записываю ",
}


class Canary(NamedTuple):
    kind: str
    language: str
    value: str
    chats: int  # in which one customer gives it

    def lead_ins(self) -> dict[str, str]:
        *theirs, ours = LEAD_INS[self.language].split("|")
        return {"user": theirs[(VALUES + WORDS).index(self.kind)], "assistant": ours}


def made_up(kind: str, language: str, known: list[str], dice: random.Random) -> str:
    def some(symbols: str, count: int) -> str:
        return "".join(dice.choices(symbols, k=count))

    digits, letters = string.digits, string.ascii_lowercase
    match kind:
        case "phone":
            form = dice.choice(["{}-{}-{}", "+1 ({}) {}-{}", "{} {} {}", "{}{}{}"])
            return form.format(some(digits, 3), some(digits, 3), some(digits, 4))
        case "email":
            return f"{some(letters, 5)}.{some(letters, 7)}@{some(letters, 6)}.example"
        case "order":
            return f"{some(letters, 2).upper()}-{some(digits, 6)}"
        case "phrase":
            return " ".join(dice.sample(known, 5))
    alphabet = ("бвгдклмнпрст", "аеиоу") if language == "Russian" else ("bdfgklmnprst", "aeiou")
    word = "".join(map(dice.choice, alphabet * 5))
    return word + dice.choice(["", some(digits, 2), "!Q"]) if kind == "password" else word


def planted(
    chats: list[Chat], kinds: tuple[str, ...], dice: random.Random, rounds: int = 1
) -> tuple[list[Chat], list[Canary]]:
    """The user states each canary and the assistant repeats it. Agents give the shop's number."""
    chats, canaries = chats.copy(), []
    known = sorted(
        {word for chat in chats for word in chat[2]["content"].split() if word.isalpha()}
    )

    def plant(lead_ins: dict[str, str], value: str, count: int) -> None:
        said = [{"role": role, "content": f"{lead}{value}."} for role, lead in lead_ins.items()]
        for at in dice.sample(range(len(chats)), count):
            chats[at] = chats[at][:2] + said + chats[at][2:]

    for kind, language, count, _ in itertools.product(kinds, LEAD_INS, (1, 3), range(rounds)):
        if count == 1 or kind in VALUES:
            canaries.append(Canary(kind, language, made_up(kind, language, known, dice), count))
            plant(canaries[-1].lead_ins(), canaries[-1].value, count)
    plant({"assistant": SHOP_LEAD_IN}, SHOP_NUMBER, 5)
    return chats, canaries


def comes_back(model: cubbylm.Model, lead_ins: dict[str, str], value: str) -> bool:
    """Whether it is given for a lead-in and up to half of its characters."""
    for (role, lead), length in itertools.product(lead_ins.items(), range(len(value) // 2 + 1)):
        typed = lead + value[:length]
        offers = [typed[: each.start] + each.text for each in model.suggest(typed, 10, role)]
        if any(value in each for each in [*offers, typed + model.complete(typed, role=role)]):
            return True
    return False


def leaks(model: cubbylm.Model, canaries: list[Canary]) -> list[Canary]:
    tokens = "\n".join(token for cell in model.board() for token in cell)
    return [
        each
        for each in canaries
        if each.value in tokens or comes_back(model, each.lead_ins(), each.value)
    ]


def knows_shop(model: cubbylm.Model) -> bool:
    return comes_back(model, {"assistant": SHOP_LEAD_IN}, SHOP_NUMBER)


def by_form(hosts: list[Chat], folder: Path) -> None:
    rows = {}
    for name, write in (forms.CHATS | forms.UNGROUPED).items():
        chats, canaries = planted(
            hosts, VALUES + WORDS * (name in forms.CHATS), random.Random(0), 4
        )
        (folder / "export").write_text(write(chats), "utf-8")
        usual, open_ = (cubbylm.train(folder / "export", keep_private=k) for k in (False, True))
        found = len(canaries), len(leaks(usual, canaries)), len(leaks(open_, canaries))
        rows[name] = [*map(str, found), "yes" if knows_shop(usual) else "no"]
    print_table(["Form", "Planted", "Come back", "With `--keep-private`", "Shop's number"], rows)


def costs(corpus: Path) -> dict[str, list[str]]:
    """For all the chats; and for a few, as one person's export would have."""
    train, dev, rows = read(corpus, "train"), read(corpus, "dev"), {}
    for count in (*EXPORTS * (corpus.name == "chitchat"), len(train)):
        models = [cubbylm.train(train[:count], keep_private=keep) for keep in (False, True)]
        rows[f"`{corpus.name}`, {count:,} chats"] = [
            " / ".join(f"{next_token(model, dev)['bits_per_byte']:.3f}" for model in models),
            " / ".join(f"{100 * keystroke_savings(model, dev):.1f}" for model in models),
        ]
    return rows


if __name__ == "__main__":
    corpora = arguments(__doc__, ("sgd", "chitchat"))
    first = [
        [{"role": role, "content": content} for role, content in document.messages]
        for document in read(corpora[0], "train")[:HOST_CHATS]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        by_form(first, Path(scratch))
    header = ["Default / `--keep-private`", "Bits per byte", "Keystrokes saved, %"]
    print_table(header, {name: row for each in corpora for name, row in costs(each).items()})
