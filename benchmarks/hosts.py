"""Tokens a second in a real host: with no drafting, with its prompt lookup, and with a drafter."""

import argparse
import collections
import copy
import itertools
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import llama_cpp
import numpy as np
import torch
import transformers
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

import cubbylm
from benchmarks import smollm
from benchmarks.cache import cached_figures
from benchmarks.common import print_table
from benchmarks.prompts import prompts_by_kind
from cubbylm.hosts import attach

TRAINING_PROMPTS = 192  # of each kind
MOST_TOKENS = 128  # of an answer
BATCH = 48
LOOKUP_MATCHES, LOOKUP_LENGTHS = (1, 2, 3, 5), (1, 2, 3, 5, 7, 11, 15)
PLAIN, LOOKUP, OURS = "No drafting", "Prompt lookup", "CubbyLM"

Arm = Callable[[list[int]], list[int]]
"""From a prompt's ids to its answer's."""


class Lookup(NamedTuple):
    match: int
    length: int


class Transformers:
    precision = "bfloat16"

    def __init__(self, precision: str) -> None:
        self.llm = smollm.load(precision)

    def arm(self, lookup: Lookup | None = None, drafter: cubbylm.Drafter | None = None) -> Arm:
        llm, options = copy.copy(self.llm), {"max_new_tokens": MOST_TOKENS}
        if lookup:
            options.update(
                max_matching_ngram_size=lookup.match, prompt_lookup_num_tokens=lookup.length
            )
        if drafter:
            attach(llm, drafter)
        return lambda ids: llm.generate(torch.tensor([ids]), **options)[0, len(ids) :].tolist()

    def stepper(self, context: list[int]) -> Callable[[int], object]:
        """It checks a proposal of a given length."""
        cache = transformers.DynamicCache(config=self.llm.config)

        @torch.no_grad()
        def step(length: int) -> None:
            self.llm(torch.tensor([context[: length + 1]]), cache=cache)
            cache.crop(len(context) - cache.get_seq_length())

        step(len(context) - 1)
        return step


class LlamaCpp:
    precision = "Q8_0"

    def __init__(self, precision: str) -> None:
        self.path = str(smollm.gguf_path(precision))

    def load(self, **options: object) -> llama_cpp.Llama:
        return llama_cpp.Llama(self.path, n_threads=1, n_threads_batch=1, verbose=False, **options)

    def arm(self, lookup: Lookup | None = None, drafter: cubbylm.Drafter | None = None) -> Arm:
        llm = self.load(draft_model=lookup and LlamaPromptLookupDecoding(*lookup))
        if drafter:
            attach(llm, drafter)

        def answer(ids: list[int]) -> list[int]:
            llm.reset()
            written = itertools.islice(llm.generate(ids, temp=0), MOST_TOKENS)
            return list(itertools.takewhile(llm.token_eos().__ne__, written))

        return answer

    def stepper(self, context: list[int]) -> Callable[[int], object]:
        llm = self.load(logits_all=True)
        llm.eval(context)

        def step(length: int) -> None:
            llm.n_tokens = len(context)
            llm.eval(context[: length + 1])

        return step


HOSTS = {"transformers": Transformers, "llama.cpp": LlamaCpp}
Host = Transformers | LlamaCpp


def as_chat(prompt: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": prompt}]


def loops(answer: list[int]) -> bool:
    """Whether some 8 tokens in a row come three times, or 24 twice."""
    return any(
        max(collections.Counter(_runs(answer, length)).values(), default=0) >= times
        for length, times in ((8, 3), (24, 2))
    )


def _runs(ids: list[int], length: int) -> list[tuple[int, ...]]:
    return [tuple(ids[at : at + length]) for at in range(len(ids) - length + 1)]


def answers_to(prompts: list[str]) -> list[list[int]]:
    """The LLM's greedy answers, each without its end."""
    llm, tokenizer = smollm.load("bfloat16"), smollm.load_tokenizer()
    inputs = tokenizer.apply_chat_template(
        list(map(as_chat, prompts)), add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    written = llm.generate(**inputs, max_new_tokens=MOST_TOKENS)[:, inputs["input_ids"].shape[1] :]
    return [row[row != tokenizer.eos_token_id].tolist() for row in written]


def training_answers(data: Path) -> dict[str, list[int]]:
    answers = {}
    for prompts in prompts_by_kind(data, "train").values():
        prompts = sorted(prompts[:TRAINING_PROMPTS], key=len)
        for first in range(0, len(prompts), BATCH):
            batch = prompts[first : first + BATCH]
            inputs = [smollm.NAME, MOST_TOKENS, batch]
            written = cached_figures("answers", inputs, lambda batch=batch: answers_to(batch))
            answers.update(zip(batch, written, strict=True))
    return {prompt: answer for prompt, answer in answers.items() if not loops(answer)}


def trained_drafter(data: Path) -> cubbylm.Drafter:
    tokenizer, answers = smollm.load_tokenizer(), training_answers(data)
    print(f"Trained on {len(answers)} answers, of {sum(map(len, answers.values())):,} tokens.")
    chats = [
        [*as_chat(prompt), {"role": "assistant", "content": tokenizer.decode(answer)}]
        for prompt, answer in answers.items()
    ]
    return cubbylm.Drafter(cubbylm.train(chats, tokenizer=tokenizer, keep_private=True))


class Request(NamedTuple):
    kind: str
    prompt: list[int]
    answer: list[int]


def requests(data: Path, plain: Arm, count: int) -> list[Request]:
    """The first `count` of each kind whose answers do not loop, with the kinds in turn."""
    tokenizer = smollm.load_tokenizer()

    def request(kind: str, prompt: str) -> Request:
        ids = tokenizer.apply_chat_template(as_chat(prompt), add_generation_prompt=True)
        return Request(kind, ids["input_ids"], plain(ids["input_ids"]))

    kinds = [
        (each for each in map(request, itertools.repeat(kind), prompts) if not loops(each.answer))
        for kind, prompts in prompts_by_kind(data, "dev").items()
    ]
    return [each for turn in itertools.islice(zip(*kinds, strict=False), count) for each in turn]


def cpu_seconds(work: Callable[..., object], *inputs: object) -> tuple[float, object]:
    began = time.process_time()
    result = work(*inputs)
    return time.process_time() - began, result


def step_costs(host: Host, context: list[int]) -> list[float]:
    """In seconds, by the proposal's length."""
    step, lengths = host.stepper(context), range(max(LOOKUP_LENGTHS) + 1)
    rounds = [[cpu_seconds(step, length)[0] for length in lengths] for _ in range(5)]
    return list(map(min, *rounds))


def best_lookup(costs: list[float], measured: list[Request]) -> Lookup:
    """Each setting is replayed on the very answers that will be timed. The hosts' are alike."""

    def seconds(lookup: Lookup) -> float:
        propose, total = LlamaPromptLookupDecoding(*lookup), 0.0
        for _, prompt, answer in measured:
            ids, at = np.array(prompt + answer), len(prompt) + 1
            while at < len(ids):
                proposal = propose(ids[:at])[: len(ids) - at]
                total += costs[len(proposal)]
                at += 1 + np.cumprod(proposal == ids[at : at + len(proposal)]).sum()
        return total

    settings = itertools.starmap(Lookup, itertools.product(LOOKUP_MATCHES, LOOKUP_LENGTHS))
    return min(settings, key=seconds)


def race(arms: dict[str, Arm], measured: list[Request]) -> None:
    """The arms take turns, in an order that turns too. An answer's time includes its prompt's."""
    tokens, seconds, same = (collections.Counter() for _ in range(3))
    order = collections.deque(arms)
    for number, (kind, prompt, expected) in enumerate(measured):
        order.rotate(1 + (number % len(arms) == 0))
        for name in order:
            took, answer = cpu_seconds(arms[name], prompt)
            same[name] += answer == expected
            for column in (kind, "mix"):
                tokens[name, column] += len(answer)
                seconds[name, column] += took
    columns = [*dict.fromkeys(each.kind for each in measured), "mix"]
    rates = {name: [tokens[name, each] / seconds[name, each] for each in columns] for name in arms}
    rows = {
        name: [*(f"{rate:.1f}" for rate in rates[name]), f"{same[name]} of {len(measured)}"]
        for name in arms
    }
    for peer in (PLAIN, LOOKUP):
        ratios = np.divide(rates[OURS], rates[peer])
        rows[f"{OURS} over {peer.lower()}"] = [*(f"{each:.2f}" for each in ratios), ""]
    print_table(["Tokens a CPU second", *columns, "Same answers"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds chitchat/ and wikitext2/")
    parser.add_argument("host", choices=HOSTS)
    parser.add_argument("--precision", help="such as float32, or F16 for llama.cpp")
    parser.add_argument("--prompts", type=int, default=4, help="of each kind")
    given = parser.parse_args()
    torch.set_num_threads(1)
    precision = given.precision or HOSTS[given.host].precision
    host, drafter = HOSTS[given.host](precision), trained_drafter(given.data)
    measured = requests(given.data, plain := host.arm(), given.prompts)
    costs = step_costs(host, measured[0].prompt + measured[0].answer)
    lookup = best_lookup(costs, measured)
    print(f"{given.host} in {precision}, beside {lookup}.")
    print("A step's cost, by its proposal's length:", *(f"{each / costs[0]:.2f}" for each in costs))
    warm = drafter.start(measured[0].prompt)  # loads the kernels, and is dropped
    warm.accept(warm.propose(1, 0))
    race({PLAIN: plain, LOOKUP: host.arm(lookup), OURS: host.arm(drafter=drafter)}, measured)


if __name__ == "__main__":
    main()
