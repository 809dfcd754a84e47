"""Drafting for `generate` of `transformers`.

Its own loop for plain generation runs, and asks for one token's logits at a time. They come from
a pass that checked a proposal, for as long as the proposal holds. So sampling, logits processors,
stopping criteria and streamers see just what they would see with no drafter. `custom_generate`
would drop the streamer and the tokenizer, and assisted generation overruns stop strings.
"""

import dataclasses
from typing import Any

from transformers import AutoTokenizer
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from cubbylm.drafter import Drafter
from cubbylm.errors import CubbyError
from cubbylm.hosts.drafted import Answer, Drafted
from cubbylm.tokens.borrowed import tokenizer_from

# Any other input, such as a mask of padding or a call for attentions, means plain generation.
_INPUTS = {"input_ids", "position_ids", "cache", "use_cache", "logits_to_keep", "return_dict"}


class DraftedModel(Drafted):
    @classmethod
    def take_over(cls, model: Any, drafter: Drafter, tokenizer: object) -> None:
        if model.config.is_encoder_decoder:
            raise CubbyError("a drafter needs a decoder-only model, and this has an encoder")
        tokenizer = _tokenizer_of(model) if tokenizer is None else tokenizer
        cls._mix_into(model, drafter, tokenizer_from(tokenizer).get_vocab())

    def _sample(self, input_ids: Any, **options: Any) -> Any:
        """The host's loop for greedy search and for sampling."""
        loop = super()._sample.__func__  # type: ignore[misc]
        cache = options.get("cache")
        if len(input_ids) > 1 or options.get("synced_gpus") or not _can_rewind(cache, input_ids):
            return loop(self, input_ids, **options)
        answer = self._start_answer(input_ids[0].tolist())
        room = options["generation_config"].max_length - input_ids.shape[1]
        model = _LookingAhead(self, answer, cache, room)
        try:
            result = loop(model, input_ids, **options)
        finally:
            model.rewind()  # the cache may be the caller's
        for token in getattr(result, "sequences", result)[0, input_ids.shape[1] + model.fed :]:
            answer.write(int(token))
        answer.finish()
        return result


class _LookingAhead:
    """The model as the host's loop sees it, for one request."""

    def __init__(self, model: Any, answer: Answer, cache: Any, room: int) -> None:
        self._model, self._answer, self._cache, self._room = model, answer, cache, room
        self._ahead: list[int] = []  # proposed, and in the cache, but not yet written
        self._outputs: Any = None
        self.fed = 0  # tokens of the answer

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def __call__(self, **inputs: Any) -> Any:
        inputs = {name: value for name, value in inputs.items() if value is not None}
        if not inputs.keys() <= _INPUTS:
            return self._model(**inputs)
        token = inputs["input_ids"].item()
        self._answer.write(token)
        self.fed += 1
        if self._ahead[:1] == [token]:
            del self._ahead[0]
        else:
            self._check(token, inputs)
        logits = self._outputs.logits[:, [-1 - len(self._ahead)]]
        return dataclasses.replace(self._outputs, logits=logits)

    def rewind(self) -> None:
        if self._outputs is not None:
            self._cache.crop(-len(self._ahead))  # even by 0, which trims a sliding window
        self._ahead, self._outputs = [], None

    def _check(self, token: int, inputs: dict[str, Any]) -> None:
        self.rewind()
        self._cache.activate_past_recording(recurrent_states_to_keep=0)
        proposal = self._answer.propose(self._room - self.fed - 1)
        count = 1 + len(proposal)
        inputs["input_ids"] = inputs["input_ids"].new_tensor([[token, *proposal]])
        if (position := inputs.get("position_ids")) is not None:
            inputs["position_ids"] = position + position.new_tensor(range(count))
        if "logits_to_keep" in inputs:
            inputs["logits_to_keep"] = count
        self._outputs, self._ahead = self._model(**inputs), proposal
        self._outputs.logits[0, 0, 0].item()  # waits for an accelerator
        self._answer.checked()


def _can_rewind(cache: Any, input_ids: Any) -> bool:
    """On Apple's GPUs the host rewinds a step itself, and a sliding window rewinds only once."""
    is_apples = input_ids.device.type == "mps"
    kinds = {DynamicLayer} if is_apples else {DynamicLayer, DynamicSlidingWindowLayer}
    return type(cache) is DynamicCache and {type(layer) for layer in cache.layers} <= kinds


def _tokenizer_of(model: Any) -> object:
    try:
        return AutoTokenizer.from_pretrained(model.name_or_path, trust_remote_code=False)
    except (OSError, ValueError):
        raise CubbyError(
            "no tokenizer is where this model came from; pass the LLM's as tokenizer="
        ) from None
