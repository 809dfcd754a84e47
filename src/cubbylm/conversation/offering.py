"""The words to show for a draft, as its typist would write them."""

from cubbylm.conversation.ghosting import new_word
from cubbylm.conversation.suggesting import (
    CERTAIN,
    STOPS,
    Chances,
    Vetting,
    best_words,
    known_words,
)
from cubbylm.parts import Parts
from cubbylm.reader.state import Cursor
from cubbylm.text.apostrophes import in_style_of
from cubbylm.text.drafts import Draft


def offered_words(
    parts: Parts, settled: Cursor, draft: Draft, as_typed: str, count: int, allows: Vetting
) -> Chances:
    """`draft` has the model's own apostrophe. `settled` stands after its settled text."""
    words = known_words(parts, settled, draft, draft.recased, count, allows)
    if draft.typed.endswith(STOPS):  # "example." may go on, and "Thanks." may be over
        spaced = known_words(parts, settled, draft.with_space(), "", count, allows)
        words |= {(" " + word, start - 1): chance for (word, start), chance in spaced.items()}
        words = best_words(words, count)
    elif not as_typed.endswith(draft.typed):  # the conversation may spell a name either way
        words |= known_words(parts, settled, Draft.of(as_typed), "", count, allows)
    if draft.typed and not words and not draft.typed.endswith(STOPS):
        words = {(word, draft.start): CERTAIN} if (word := new_word(parts, settled, draft)) else {}
    if "'" not in as_typed and "’" not in as_typed:
        return words
    restyled: Chances = {}
    for (word, start), chance in words.items():
        theirs = in_style_of(as_typed, word), start
        restyled[theirs] = max(chance, restyled.get(theirs, 0))
    return best_words(restyled, count)
