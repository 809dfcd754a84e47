import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers

import cubbylm
from benchmarks import smollm
from cubbylm.hosts import attach
from tests.hosts.conftest import CODING, COPYING


@pytest.fixture(scope="module")
def plain():
    return smollm.load()


@pytest.fixture
def drafter():
    return cubbylm.Drafter()


@pytest.fixture
def llm(plain, drafter):
    attach(llm := copy.copy(plain), drafter)
    return llm


@pytest.fixture
def tiny(tokenizer, drafter):
    """Random weights and a sliding window, plain and drafted. It repeats itself, and is quick."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "sliding_window": 6}
    config = transformers.MistralConfig(vocab_size=len(tokenizer), **sizes, **heads)
    plain = transformers.MistralForCausalLM(config).eval()
    plain.generation_config.update(eos_token_id=None, max_new_tokens=60)
    plain.lm_head.weight.data[24:] = 0
    attach(llm := copy.copy(plain), drafter, tokenizer=tokenizer)
    return plain, llm


@pytest.fixture
def answer(tokenizer):
    def written(llm, chat, **options):
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        ids = llm.generate(**inputs, **{"max_new_tokens": 24, **options})
        return ids[0, inputs["input_ids"].shape[1] :].tolist()

    return written


@pytest.fixture
def passes(plain):
    """Grows with each pass through the LLM."""
    made = []
    with plain.model.register_forward_hook(lambda *_: made.append(1)):
        yield made


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("chat", [COPYING, CODING])
def test_greedy_output_is_the_same_in_fewer_passes(plain, trained, answer, passes, chat):
    attach(llm := copy.copy(plain), cubbylm.Drafter(trained))
    drafted = answer(llm, chat)
    assert len(passes) < 0.8 * len(drafted)
    assert drafted == answer(plain, chat)


def test_with_measured_costs_each_answer_is_the_same_and_is_learned(llm, drafter, answer, history):
    first, second = answer(llm, COPYING), answer(llm, COPYING)
    assert history(drafter) == [first, second] == [first, first]


@pytest.mark.usefixtures("eager")
def test_stop_strings_and_streamers_work_within_a_proposal(llm, tokenizer, answer):
    whole = tokenizer.decode(answer(llm, COPYING))
    stream = transformers.TextIteratorStreamer(tokenizer, skip_prompt=True, timeout=1)
    ids = answer(llm, COPYING, stop_strings=[" to"], tokenizer=tokenizer, streamer=stream)
    assert "".join(stream) == tokenizer.decode(ids) == whole[: whole.index(" to") + 3]


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_sample": True, "top_k": 2},
        {"repetition_penalty": 1.3},
        {"num_beams": 2},
        {"do_sample": True, "num_return_sequences": 2},
        {"use_cache": False},
        {"cache_implementation": "static"},
        {"prompt_lookup_num_tokens": 3},
        {"attention_mask": torch.tensor([[0, 1, 1, 1]])},
        {"output_hidden_states": True},
    ],
    ids=str,
)
def test_every_way_of_generating_gives_what_it_gave(tiny, options):
    results = []
    for each in tiny:
        torch.manual_seed(1)
        prompt = torch.tensor([[3, 4, 5, 6]])
        results += [
            each.generate(prompt, return_dict_in_generate=True, output_scores=True, **options)
        ]
    assert results[0].sequences.tolist() == results[1].sequences.tolist()
    for name in ("scores", "hidden_states"):
        torch.testing.assert_close(*(each.get(name) for each in results))


def test_a_batch_is_generated_plainly(tiny, drafter, history):
    plain, drafted = (each.generate(torch.tensor([[3, 4], [5, 6]])).tolist() for each in tiny)
    assert plain == drafted
    assert history(drafter) == []


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("stop", range(30, 36))
def test_a_cache_that_the_caller_keeps_holds_no_proposal(tiny, stop):
    def two_turns(llm):
        cache = transformers.DynamicCache(config=llm.config)
        criteria = [lambda ids, _: torch.tensor([ids.shape[1] == stop])]
        first = llm.generate(torch.tensor([[3, 4]]), cache=cache, stopping_criteria=criteria)
        assert cache.get_seq_length() == stop - 1
        return llm.generate(torch.cat([first, torch.tensor([[7, 8]])], 1), cache=cache).tolist()

    assert two_turns(tiny[0]) == two_turns(tiny[1])


@pytest.mark.usefixtures("eager")
def test_an_interrupted_answer_is_not_learned(tiny, drafter, history):
    def interrupt(ids, scores):
        if ids.shape[1] == 20:
            raise KeyboardInterrupt
        return scores

    with pytest.raises(KeyboardInterrupt):
        tiny[1].generate(torch.tensor([[3, 4]]), logits_processor=[interrupt])
    plain, drafted = (each.generate(torch.tensor([[5]]))[0, 1:].tolist() for each in tiny)
    assert history(drafter) == [drafted] == [plain]


@pytest.mark.usefixtures("eager")
def test_threads_share_a_model(tiny, drafter, history):
    def answers(llm):
        with ThreadPoolExecutor(4) as pool:
            written = pool.map(llm.generate, torch.arange(3, 11).reshape(-1, 1, 1))
            return [each[0, 1:].tolist() for each in written]

    plain, drafted = map(answers, tiny)
    assert plain == drafted
    assert sorted(history(drafter)) == sorted(plain)


def test_a_drafter_for_another_tokenizer_is_refused(plain, foreign, foreign_tokenizer):
    for drafter in (cubbylm.Drafter(foreign), cubbylm.Drafter(tokenizer=foreign_tokenizer)):
        with pytest.raises(cubbylm.CubbyError, match="another tokenizer"):
            attach(plain, drafter)
    assert type(plain) is transformers.LlamaForCausalLM


def test_a_model_from_nowhere_needs_its_tokenizer(tiny, drafter):
    with pytest.raises(cubbylm.CubbyError, match="tokenizer="):
        attach(tiny[0], drafter)


def test_a_second_drafter_replaces_the_first(tiny, tokenizer, drafter, history):
    attach(tiny[1], second := cubbylm.Drafter(), tokenizer=tokenizer)
    written = tiny[1].generate(torch.tensor([[3]]))[0, 1:].tolist()
    assert (history(drafter), history(second)) == ([], [written])


def test_a_pipeline_drafts(llm, tokenizer, drafter, history):
    pipeline = transformers.pipeline("text-generation", llm, tokenizer=tokenizer)
    [result] = pipeline(CODING, max_new_tokens=4, do_sample=False)
    assert tokenizer.batch_decode(history(drafter)) == [result["generated_text"][-1]["content"]]
