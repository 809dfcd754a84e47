"""The line editor of `chat`."""

import regex
from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggest
from prompt_toolkit.auto_suggest import Suggestion as Ghost
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from cubbylm.cli.terminal import printable
from cubbylm.corpus.identifiers import UNSPACED
from cubbylm.results import Suggestion
from cubbylm.session import Session

_TAKES_NO_SPACE = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff01-\uff65]$")  # with their marks


def prompt_for(session: Session) -> PromptSession[str]:
    def suggestions(buffer: Buffer) -> list[Suggestion]:
        draft = buffer.document.text_before_cursor
        return [] if draft.startswith("/") else session.suggest(draft, role="user")

    class Phrase(AutoSuggest):
        def get_suggestion(self, _: Buffer, document: Document) -> Ghost | None:
            is_message = document.text[:1] not in "/"
            return Ghost(printable(session.complete(document.text, "user"))) if is_message else None

    keys = KeyBindings()

    @keys.add("tab")
    def accept(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        for best in suggestions(buffer)[:1]:
            buffer.delete_before_cursor(buffer.cursor_position - best.start)
            buffer.insert_text(best.text + ("" if _TAKES_NO_SPACE.search(best.text) else " "))

    def toolbar() -> str:
        return printable("   ".join(each.text for each in suggestions(prompt.default_buffer)))

    prompt: PromptSession[str] = PromptSession(
        "> ", auto_suggest=Phrase(), key_bindings=keys, bottom_toolbar=toolbar
    )
    return prompt
