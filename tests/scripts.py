"""Seeded text in many scripts, with the characters that a tokeniser finds awkward."""

PHRASES = [
    "I don't think it’s O'Brien's rock'n'roll",
    "Grüße aus Köln, naïve cafe\u0301 façade",
    "Привет, как дела? Всё хорошо",
    "Καλημέρα, τι κάνεις;",
    "مرحبا، كيف حالك؟ ٣٤٥",
    "नमस्ते, आप कैसे हैं? १२३",
    "สวัสดีครับ ยินดีต้อนรับ",
    "今日は良い天気ですね。ありがとう！",
    "안녕하세요 반갑습니다",
    "👍🏽 👩\u200d💻 🇳🇿 𝒳𐐀 ½ Ⅷ",
    "ZX-48213 costs 1,000.50 at 10:30",
    "see https://example.org/a_b or ana+1@example.org",
]
ODDMENTS = [*" \n\t\r'’.,:-/@(_`^1é\0\x1c\x7f\x85\xa0\u2028\u3000\ufffd\U0010ffff", "   ", "://"]


def mixed_text(dice, count):
    """That many scraps of the phrases, and oddments, run together."""
    scraps = []
    for phrase in dice.choices(PHRASES, k=count):
        start = dice.randrange(len(phrase))
        scrap = phrase[start : start + dice.randint(1, 12)]
        scraps.append(scrap if dice.random() < 0.6 else dice.choice(ODDMENTS))
    return "".join(scraps)
