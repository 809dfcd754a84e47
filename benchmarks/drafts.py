"""Drafts that could make a key slow: very long, in another script, or without spaces."""

import random

_ENGLISH = (
    "I would like to book a table for {} people. ",
    "The train was late again, so we walked for {} minutes. ",
    "Could you tell me whether room {} is still free? ",
    "My sister has read that book {} times. ",
)
_RUSSIAN = (
    "Я хочу заказать столик на {} человек. ",
    "Поезд опять опоздал, и мы шли пешком {} минут. ",
    "Скажите, пожалуйста, свободна ли комната {}? ",
    "Моя подруга читала эту книгу {} раз. ",
)
_CHINESE = (
    "我想订一张{}个人的桌子。",
    "火车又晚点了，我们走了{}分钟。",
    "请问{}号房间还空着吗？",
    "那本书我姐姐已经读过{}遍了。",
)


def _draft(sentences: tuple[str, ...], length: int, numbers: str = "56789") -> str:
    dice, text = random.Random(0), ""
    while len(text) < length:
        text += dice.choice(sentences).format(dice.choice(numbers))
    return text[:length]


SHORT = "200 characters of English"
DRAFTS = {
    SHORT: _draft(_ENGLISH, 200),
    "100,000 characters of English": _draft(_ENGLISH, 100_000),
    "5,000 characters of Russian": _draft(_RUSSIAN, 5_000),
    "5,000 characters of Russian, no spaces": _draft(
        tuple(sentence.replace(" ", "") for sentence in _RUSSIAN), 5_000
    ),
    "5,000 characters of Chinese, no spaces": _draft(_CHINESE, 5_000, "五六七八九"),
}
