"""Drafting for `llama-cpp-python`, as its `draft_model`.

That is called only between steps, so it never sees an answer's end, nor the LLM's tokenizer. The
`Llama` itself is asked for those. It would also compute and keep the logits of a whole prompt;
here it computes them only for a proposal.
"""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

import llama_cpp
import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.drafter import Drafter
from cubbylm.errors import CubbyError
from cubbylm.hosts.drafted import Answer, Drafted

if TYPE_CHECKING:
    from llama_cpp import Llama as _Host
else:
    _Host = object


class DraftedLlama(Drafted, _Host):
    n_tokens: int
    draft_model: Any
    _answer: Answer | None = None  # a `Llama` writes one at a time
    _is_checking = False
    _sampled_at = 0

    @classmethod
    def take_over(cls, llm: Any, drafter: Drafter) -> None:
        if llm._is_recurrent or llm._is_hybrid:
            raise CubbyError("a recurrent model cannot take back a wrong proposal")
        cls._mix_into(llm, drafter, _vocabulary_of(llm))

    def generate(
        self, tokens: Sequence[int], *settings: Any, **options: Any
    ) -> Generator[int, Sequence[int] | None, None]:
        self._close()  # a stream that its reader left open
        before = [] if options.get("reset", True) else self._input_ids.tolist()
        answer = self._answer = self._start_answer([*before, *tokens])
        if not options.get("logits_processor"):  # the host would show it the proposal as written
            self.draft_model = self._propose
        is_whole = True
        try:
            yield from super().generate(tokens, *settings, **options)
        except BaseException as error:
            is_whole = isinstance(error, GeneratorExit)  # how the host ends every answer
            raise
        finally:
            if self._answer is answer:
                self._close()
                if is_whole:
                    answer.finish()

    def eval(self, tokens: Sequence[int]) -> None:
        is_checking, self._is_checking = self._is_checking, False
        if is_checking and not self._logits_all:
            self._batch.set_batch(tokens, self.n_tokens, logits_all=True)
            self._ctx.decode(self._batch)
            self.input_ids[self.n_tokens : self.n_tokens + len(tokens)] = tokens
            self.n_tokens, self._requires_eval = self.n_tokens + len(tokens), False
        else:
            super().eval(tokens)
        if is_checking and self._answer:
            llama_cpp.llama_synchronize(self._ctx.ctx)
            self._answer.checked()

    def sample(self, *settings: Any, **options: Any) -> int:
        token = super().sample(*settings, **options)
        if self._answer and "idx" in options:
            self._answer.write(token)
            self._sampled_at = options["idx"] + 1
        return token

    def _propose(self, ids: Array) -> Array:
        assert self._answer
        self._is_checking = True
        room = min(self.n_ctx() - len(ids), self.n_batch - 1)
        return np.array(self._answer.propose(room), np.intc)

    def _close(self) -> None:
        """Take back what was proposed beyond the answer's end."""
        if 0 < self._sampled_at < self.n_tokens:
            self.n_tokens, self._requires_eval = self._sampled_at, True
        self._answer, self.draft_model, self._is_checking, self._sampled_at = None, None, False, 0


def _vocabulary_of(llm: Any) -> dict[str, int]:
    """Without the ids that only pad its matrices."""
    vocabulary = llm._model.vocab
    texts = (llama_cpp.llama_vocab_get_text(vocabulary, each) for each in range(llm.n_vocab()))
    return {
        text.decode(errors="replace"): each
        for each, text in enumerate(texts)
        if text != b"[PAD%d]" % each
    }
