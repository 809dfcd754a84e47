"""OpenAI's protocol, through the official client."""

import math

import openai
import pytest

FACTS = [
    {"role": "system", "content": "The shop's safe code is 7731."},
    {"role": "user", "content": "Ana's locker is 47 and my number is +1 (202) 555-0147."},
    {"role": "assistant", "content": "Noted."},
]


@pytest.fixture(scope="module")
def client(server):
    return openai.OpenAI(base_url=f"{server}/v1", api_key="unused", max_retries=0)


@pytest.fixture
def complete(client):
    return lambda prompt, **more: client.completions.create(model="desk", prompt=prompt, **more)


@pytest.fixture
def chat(client):
    def create(question, **more):
        messages = [*FACTS, {"role": "user", "content": [{"type": "text", "text": question}]}]
        return client.chat.completions.create(model="desk", messages=messages, **more)

    return create


def test_models(client):
    assert [each.id for each in client.models.list()] == [client.models.retrieve("desk").id]


def test_temperature_0_is_greedy_and_usage_counts_tokens(complete, model):
    answer = complete("Thank you", temperature=0)
    assert (answer.choices[0].text, answer.choices[0].finish_reason) == (" very much.", "stop")
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (2, 3)
    by_ids = complete([model.encode("Thank you")[2:-1].tolist()], temperature=0)
    assert by_ids.choices[0].text == " very much."


@pytest.mark.parametrize(
    ("options", "text", "reason"),
    [
        ({"max_tokens": 0}, "", "length"),
        ({"max_tokens": 2}, " very much", "length"),
        ({"max_tokens": 3}, " very much.", "stop"),
        ({"stop": "y m"}, " ver", "stop"),
        ({"stop": [".", "uch"]}, " very m", "stop"),
        ({"echo": True}, "Thank you very much.", "stop"),
    ],
)
def test_limits_and_stops_whole_and_streamed(complete, options, text, reason):
    [whole] = complete("Thank you", temperature=0, **options).choices
    chunks = [
        each.choices[0] for each in complete("Thank you", temperature=0, stream=True, **options)
    ]
    assert (whole.text, whole.finish_reason) == (text, reason)
    assert ("".join(each.text for each in chunks), chunks[-1].finish_reason) == (text, reason)


def test_a_seed_repeats_and_choices_differ(complete):
    def texts(**options):
        return [each.text for each in complete("Hello, my name is", n=8, **options).choices]

    assert texts(seed=3) == texts(seed=3) != texts(seed=4)
    assert len(set(texts(seed=3))) > 2
    assert texts() != texts()


def test_logprobs_are_the_models_own(complete, model):
    text = "Thank you, Zoë"
    found = complete(text, max_tokens=0, echo=True, logprobs=2).choices[0].logprobs
    assert "".join(found.tokens) == text
    assert found.token_logprobs == pytest.approx(
        -math.log(2) * model.bits(model.encode(text))[1:-1]
    )
    assert all(map(text.startswith, found.tokens, found.text_offset))
    assert all(len(top) in (2, 3) for top in found.top_logprobs)


def test_a_chat_reply_uses_exact_recall(chat):
    def reply(question):
        return chat(question).choices[0].message.content

    assert reply("Which locker is Ana's?") == "47"
    assert reply("What is the safe code?") == "7731"
    assert reply("Which locker is Cara's?") == "I don't know."
    assert chat("What's my number?", max_completion_tokens=2).choices[0].finish_reason == "length"


def test_a_streamed_chat_has_roles_logprobs_and_usage(chat):
    options = {"stream_options": {"include_usage": True}, "logprobs": True, "top_logprobs": 2}
    *chunks, last = chat("What's my number?", stream=True, n=2, **options)
    for index in range(2):
        own = [each.choices[0] for each in chunks if each.choices[0].index == index]
        assert "".join(each.delta.content for each in own) == "+1 (202) 555-0147"
        assert (own[0].delta.role, own[-1].finish_reason) == ("assistant", "stop")
        assert len(own[0].logprobs.content[0].top_logprobs) == 2
    assert last.usage.completion_tokens == sum(len(c.choices[0].logprobs.content) for c in chunks)


@pytest.mark.parametrize(
    "options", [{"n": 17}, {"max_tokens": 8193}, {"temperature": -1}, {"logit_bias": {"5": 1}}]
)
def test_errors_have_the_usual_shape(complete, options):
    with pytest.raises(openai.BadRequestError) as raised:
        complete("Hi", **options)
    assert (raised.value.param, raised.value.type) == (*options, "invalid_request_error")
