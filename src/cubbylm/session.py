"""One conversation with a model."""

import itertools
from collections.abc import Iterator

from cubbylm.compiled.arrays import Array
from cubbylm.conversation.explaining import explain
from cubbylm.conversation.reading import Reading
from cubbylm.conversation.replying import Reply, reply_to
from cubbylm.conversation.transcript import Transcript
from cubbylm.corpus.documents import ROLES, checked_text, role_named, users_name
from cubbylm.errors import CubbyError, in_parts, whole_number
from cubbylm.profile import Profile
from cubbylm.recall.memory import Heard, Memory
from cubbylm.results import Admitted, Evidence, Ghost, Letters, Suggestion, Token
from cubbylm.step.chances import CERTAIN
from cubbylm.step.inspecting import admitted_by, all_votes
from cubbylm.tokens.spelling import MARKS
from cubbylm.tokens.vocabulary import SPEAKER_MARKS
from cubbylm.writing.generating import Sampler, finish_word, tokens_after, unblocked
from cubbylm.writing.state import MOST_WORDS
from cubbylm.writing.typist import Typist, within_reach

CONFIDENCE = 0.8
MOST_SUGGESTIONS = MOST_WORDS
MOST_TOKENS = 1_000_000
_LONGEST_REPLY = 40  # tokens


class Session:
    """A conversation's state. Made by `Model.session`, for one thread at a time."""

    def __init__(
        self,
        typist: Typist,
        messages: list[tuple[str, str | None, str]],
        memory: Memory | None,
        profile: Profile | None = None,
    ) -> None:
        """A message is a role, the name of its speaker if it has one, and a text."""
        if not isinstance(memory, Memory | None):
            raise CubbyError(f"memory must be a cubbylm.Memory, not {type(memory).__name__}")
        if not isinstance(profile, Profile | None):
            raise CubbyError(f"profile must be a cubbylm.Profile, not {type(profile).__name__}")
        self.profile = profile
        self._typist, self._transcript, self._turn = typist, Transcript(), "user"
        self._reading = Reading(typist, self._transcript, memory) if memory else None
        self._own_reply: str | None = None
        if messages:
            heard = self.memory.tell_all((name or role, text) for role, name, text in messages)
            for (role, name, _), each in zip(messages, heard, strict=True):
                self._append(role, name, each)

    @property
    def memory(self) -> Memory:
        """The facts of this conversation."""
        return self._with_facts().slots.memory

    def messages(self) -> list[dict[str, str]]:
        """Those added so far, with blanks where a fact was forgotten."""
        self._catch_up()
        return [
            {"role": role, "content": text} | ({} if speaker == role else {"name": speaker})
            for role, speaker, text, *_ in self._transcript.turns
        ]

    def add(self, role: str, content: str, name: str | None = None) -> None:
        """Append a finished message, and tell it to the memory: as by `name`, if there is one."""
        role = role_named(role)
        name = users_name(role, name)
        is_echo = role != "user" and content == self._own_reply
        self._append(role, name, self.memory.hear(content, name or role, is_echo=is_echo))

    def suggest(self, draft: str = "", k: int = 3, role: str | None = None) -> list[Suggestion]:
        """Up to `k` whole words for the end of the draft. A final space asks for the next word."""
        k, near = whole_number("k", k, 1, MOST_SUGGESTIONS), within_reach(draft)
        words = (self._catch_up() or self._typist).words(near, self._speaker(role), k)
        end, make = len(draft), tuple.__new__  # a named tuple's own maker is twice as slow
        found = zip(*words)  # noqa: B905, as a keyword would slow it
        return [make(Suggestion, (text, end - back, odds / CERTAIN)) for text, back, odds in found]

    def explain(self, draft: str = "", k: int = 3, role: str | None = None) -> Evidence:
        """The suggestions, the cells that were opened for them, and where their votes came from."""
        suggestions, role = self.suggest(draft, k, role), self._speaker(role)
        slot = self._reading.slots.find(within_reach(draft), role) if self._reading else None
        texts = [turn.text for turn in self._transcript.turns]
        return explain(self._typist, draft, role, suggestions, slot, texts)

    def complete(
        self, draft: str = "", role: str | None = None, confidence: float = CONFIDENCE
    ) -> str:
        """The rest of the phrase, or "" unless it is right with at least that probability."""
        return self.ghost(draft, role, confidence).text

    def ghost(
        self, draft: str = "", role: str | None = None, confidence: float = CONFIDENCE
    ) -> Ghost:
        """What `complete` gives, with its probability."""
        least, role = in_parts("confidence", confidence, 1, CERTAIN), self._speaker(role)
        text, chance = (self._catch_up() or self._typist).ghost(within_reach(draft), role, least)
        return Ghost(text, chance / CERTAIN)

    def letters(self, draft: str = "", role: str | None = None) -> Letters:
        """The probability of each next character, which is never 0. "" is the message's end."""
        self._catch_up()
        return self._typist.letters(within_reach(draft), self._speaker(role))

    def reply(self, seed: int | None = None, temperature: float = 1) -> Reply:
        """An answer to the last message. It joins the conversation only if you `add` it."""
        self._catch_up()
        last, vocabulary = self._transcript.last(), self._typist.vocabulary
        # With the last message alone, so that the pointer has no earlier reply to copy.
        alone = Session(Typist(self._typist.engine, vocabulary), [], None, self.profile)
        alone._typist.append(vocabulary.encode_message(last.role, last.text))

        def write(seed: int | None) -> Iterator[Token]:
            return alone.generate("", _LONGEST_REPLY, seed, _after(last.role), 0, temperature)

        reply = reply_to(self.memory, last.speaker, last.text, write, seed)
        self._own_reply = reply.text
        return reply

    def generate(
        self,
        draft: str = "",
        max_tokens: int = 32,
        seed: int | None = None,
        role: str | None = None,
        rivals: int = 0,
        temperature: float = 1,
    ) -> Iterator[Token]:
        """The draft's continuation, up to and with the mark that ends it. Greedy without a seed."""
        max_tokens = whole_number("max_tokens", max_tokens, 0, MOST_TOKENS)
        rivals = whole_number("rivals", rivals, 0, MOST_SUGGESTIONS)
        sampler, role, draft = (
            Sampler.of(seed, temperature),
            self._speaker(role),
            within_reach(draft),
        )
        recalled = reading.recalled(draft, role) if (reading := self._catch_up()) else None
        lead = recalled[0] if recalled else finish_word(self._typist, draft, role, sampler)
        tokens = tokens_after(self._typist, draft, role, lead, sampler, rivals)
        tokens = itertools.islice(tokens, max_tokens)
        return unblocked(self._typist, draft, tokens) if self.profile else tokens

    def spell(self, text: str, role: str | None = None, rivals: int = 0) -> list[Token]:
        """The tokens of `text` as the next message, with the votes that each would have."""
        rivals = whole_number("rivals", rivals, 0, MOST_SUGGESTIONS)
        self._catch_up()
        tokens = tokens_after(
            self._typist, "", self._speaker(role), checked_text(text), rivals=rivals
        )
        spelled, length = [], 0
        while length < len(text):
            spelled.append(next(tokens))
            length += len(spelled[-1].text)
        return spelled

    def push(self, token_id: int) -> None:
        """Append one id. The boundary mark starts a new document."""
        token = whole_number("a token id", token_id, 0, len(self._typist.vocabulary) - 1)
        self._transcript.push(token)
        self._typist.append([token])
        if token < MARKS:
            self._turn = _after("user" if token == SPEAKER_MARKS["user"] else "assistant")

    def votes(self) -> Array:
        """Every id's votes to come next. A token's probability is its share of their sum."""
        self._catch_up()
        return all_votes(self._typist.engine, self._typist.cursor())

    def admitted(self, cells: int | None = None) -> Admitted:
        """The cells that the next step opens, their tokens, and the others the pointer admits."""
        self._catch_up()
        return admitted_by(self._typist.engine, self._typist.cursor(), cells)

    def _change_model(self, typist: Typist) -> None:
        """Read the messages again in another model's tokens. The facts stay as they are."""
        reading = self._with_facts()
        self._typist = reading.typist = typist
        reading.read_again()

    def _append(self, role: str, name: str | None, heard: Heard) -> None:
        self._with_facts().append(role, name, heard)
        self._turn, self._own_reply = _after(role), None

    def _with_facts(self) -> Reading:
        """A memory takes as long to make as many keystrokes, so it waits until it is needed."""
        self._reading = self._reading or Reading(self._typist, self._transcript, Memory())
        return self._reading

    def _catch_up(self) -> Reading | None:
        if self.profile:
            self.profile.inform(self._typist)
        if self._reading:
            self._reading.catch_up()
        return self._reading

    def _speaker(self, role: str | None) -> str:
        return self._turn if role is None else role if role in ROLES else role_named(role)


def _after(role: str) -> str:
    return "assistant" if role in ("user", "tool") else "user"
