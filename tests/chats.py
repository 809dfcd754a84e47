"""Seeded support chats, enough of them to hold some out and refit the board."""

import random

NAMES = "Ana Ben Chloe Dmitri Esther Farid Greta Hiro Imani Jonas Keiko Luis Maeve Nikhil".split()
GOODS = "kettle lamp blanket bicycle toaster backpack monitor umbrella guitar stroller".split()
TOWNS = "Leeds Porto Osaka Denver Nairobi Quito Tallinn Perth Bergen Tucson".split()
SHOP_NUMBER = "0800-555-0100"
_TURNS = [
    ("I would like to return the {good}.", "Of course, {name}. What is wrong with the {good}?"),
    ("Where is my {good}? I don't see it.", "Your {good} is on its way to {town}."),
    ("Can you send the {good} to {town}?", "Yes, we can send it to {town} tomorrow."),
    ("I would like to talk to someone.", f"Please call us on {SHOP_NUMBER} at any time."),
    ("Do you sell a {word} for the {good}?", "Sorry, we have no {word} in stock."),
    ("Is the {word} any good?", "People in {town} like the {word} very much."),
]


def made_up_word(dice):
    syllables = dice.randint(2, 3)
    return "".join(dice.choice("bdfgklmnprstvz") + dice.choice("aeiou") for _ in range(syllables))


def support_chats(count, seed=0):
    dice = random.Random(0)
    words = [made_up_word(dice) for _ in range(300)]
    dice.seed(seed)
    chats = []
    for _ in range(count):
        fields = {"name": dice.choice(NAMES), "good": dice.choice(GOODS)}
        turns = [("Hello, my name is {name}.", "Hello {name}, how can I help you today?")]
        turns += dice.sample(_TURNS, 3)
        turns.append(("Thank you very much.", "You are welcome. Have a nice day!"))
        chat = []
        for turn in turns:
            fields |= {"town": dice.choice(TOWNS), "word": dice.choice(words)}
            for role, line in zip(("user", "assistant"), turn, strict=True):
                chat.append({"role": role, "content": line.format(**fields)})
        chats.append(chat)
    return chats
