import itertools
from concurrent.futures import ThreadPoolExecutor

import llama_cpp
import pytest

import cubbylm
from benchmarks import smollm
from cubbylm.hosts import attach
from tests.hosts.conftest import CODING, COPYING, SENTENCE


def load(drafter=None, **options):
    """In floats, where rounding is least apt to break a tie another way."""
    options = {"n_ctx": 256, "n_threads": 1, "n_threads_batch": 1, "verbose": False, **options}
    llm = llama_cpp.Llama(str(smollm.gguf_path("F32")), **options)
    if drafter:
        attach(llm, drafter)
    return llm


def answer(llm, chat, **options):
    result = llm.create_chat_completion(chat, **{"temperature": 0, "max_tokens": 24, **options})
    return result["choices"][0]["message"]["content"]


@pytest.fixture(scope="module")
def plain():
    return load()


@pytest.fixture
def drafter():
    return cubbylm.Drafter()


@pytest.fixture
def texts(tokenizer, history):
    return lambda drafter: [tokenizer.decode(ids, True) for ids in history(drafter)]


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("chat", [COPYING, CODING])
def test_greedy_output_is_the_same_in_fewer_passes(plain, trained, tokenizer, chat):
    llm, passes = load(cubbylm.Drafter(trained)), []
    decode = llm._ctx.decode
    llm._ctx.decode = lambda batch: passes.append(decode(batch))
    drafted = answer(llm, chat)
    assert len(passes) < 0.8 * len(tokenizer.encode(drafted))
    assert drafted == answer(plain, chat)


def test_each_turn_of_a_chat_is_learned_whole_and_alone(plain, drafter, texts):
    llm = load(drafter)
    first = answer(llm, COPYING)
    longer = [*COPYING, {"role": "assistant", "content": first}, *CODING]
    assert texts(drafter) == [first]
    second, again = answer(llm, longer), answer(llm, longer)  # the host has cached their prefixes
    assert texts(drafter) == [first, second, again]
    assert second == again == answer(plain, longer)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 0.7, "seed": 1},
        {"stop": [" to"]},
        {"repeat_penalty": 1.3},
        {"logits_processor": [lambda ids, scores: scores * (1 if len(ids) % 5 else -1)]},
        {"grammar": llama_cpp.LlamaGrammar.from_string("root ::= [A-Za-z ]+")},
    ],
    ids=lambda options: next(iter(options)),
)
def test_every_way_of_generating_gives_what_it_gave(plain, drafter, options):
    options = {"max_tokens": 12, **options}
    assert answer(load(drafter), COPYING, **options) == answer(plain, COPYING, **options)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("options", [{"n_batch": 4}, {"logits_all": True}], ids=str)
def test_it_works_with_small_batches_and_with_all_logits(plain, drafter, options):
    assert answer(load(drafter, **options), COPYING) == answer(plain, COPYING)


@pytest.mark.usefixtures("eager")
def test_a_proposal_stops_at_the_end_of_the_context(plain, drafter):
    prompt, llm = plain.tokenize(SENTENCE.encode() * 20)[:250], load(drafter)
    results = [each(prompt, temperature=0, max_tokens=None)["choices"] for each in (plain, llm)]
    assert results[0] == results[1]


@pytest.mark.usefixtures("eager")
def test_going_on_with_no_reset_sees_no_proposal(plain, drafter):
    def two_turns(llm):
        prompt = llm.tokenize(SENTENCE.encode() * 2 + b"The")
        first = list(itertools.islice(llm.generate(prompt, temp=0), 3))
        assert llm.n_tokens == len(prompt) + 2
        return first + list(itertools.islice(llm.generate(first[-1:], temp=0, reset=False), 6))

    assert two_turns(load(drafter)) == two_turns(plain)


@pytest.mark.usefixtures("eager")
def test_a_stream_left_open_leaves_nothing(plain, drafter, texts):
    llm = load(drafter)
    abandoned = llm.create_chat_completion(COPYING, temperature=0, stream=True)
    assert len(list(itertools.islice(abandoned, 5))) == 5
    stream = llm.create_chat_completion(CODING, temperature=0, max_tokens=24, stream=True)
    chunks = list(itertools.islice(stream, 5))
    abandoned.close()
    text = "".join(each["choices"][0]["delta"].get("content", "") for each in [*chunks, *stream])
    assert texts(drafter) == [text] == [answer(plain, CODING)]


def test_an_interrupted_answer_is_not_learned(drafter, texts):
    def interrupt(*_):
        if next(steps) == 4:
            raise KeyboardInterrupt

    llm, steps = load(drafter), itertools.count()
    with pytest.raises(KeyboardInterrupt):
        llm(SENTENCE, temperature=0, stopping_criteria=interrupt)
    assert texts(drafter) == []


@pytest.mark.usefixtures("eager")
def test_threads_share_a_drafter(plain, drafter, texts):
    with ThreadPoolExecutor() as pool:
        drafted = list(pool.map(answer, [load(drafter), load(drafter)], [COPYING, CODING]))
    assert drafted == [answer(plain, COPYING), answer(plain, CODING)]
    assert sorted(texts(drafter)) == sorted(drafted)


def test_a_drafter_for_another_tokenizer_is_refused(plain, foreign, foreign_tokenizer, tokenizer):
    for drafter in (cubbylm.Drafter(foreign), cubbylm.Drafter(tokenizer=foreign_tokenizer)):
        with pytest.raises(cubbylm.CubbyError, match="another tokenizer"):
            attach(plain, drafter)
    load(cubbylm.Drafter(tokenizer=tokenizer))
