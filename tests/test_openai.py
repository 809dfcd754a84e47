"""OpenAI's protocol, through the official client."""

import json
import math

import openai
import pytest
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from cubbylm.results import Token
from cubbylm.serve.choices import Choice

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


def test_temperature_0_is_greedy_and_usage_counts_tokens(complete):
    answer = complete("Thank you", temperature=0)
    assert (answer.choices[0].text, answer.choices[0].finish_reason) == (" very much.", "stop")
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (2, 3)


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


def events_of(route, **body):
    """As they are on the wire, since the client fills in what is missing."""
    with route.with_streaming_response.create(model="desk", stream=True, **body) as answer:
        data = [line[6:] for line in answer.iter_lines() if line.startswith("data: ")]
    return [json.loads(each) for each in data if each != "[DONE]"]


def test_a_streamed_chat_has_roles_logprobs_and_usage(client):
    said = ["My sister is called Żaneta Ōe.", "What is my sister called?"]
    asked = {"messages": [{"role": "user", "content": each} for each in said], "n": 2}
    asked |= {"stream_options": {"include_usage": True}, "logprobs": True, "top_logprobs": 2}
    *chunks, last = events_of(client.chat.completions, **asked)
    assert all(ChatCompletionChunk.model_validate(c) and c["usage"] is None for c in chunks)
    for index in range(2):
        first, *own, end = (c["choices"][0] for c in chunks if c["choices"][0]["index"] == index)
        assert (first["delta"], first["logprobs"]) == ({"role": "assistant", "content": ""}, None)
        assert (end["delta"], end["finish_reason"]) == ({}, "stop")
        assert "".join(each["delta"]["content"] for each in own) == "Żaneta Ōe"
        entries = [entry for each in own for entry in each["logprobs"]["content"]]
        assert b"".join(bytes(each["bytes"]) for each in entries) == "Żaneta Ōe".encode()
        assert [0xC5] in [each["bytes"] for each in entries]  # half of a letter
        assert {len(each["top_logprobs"]) for each in entries} == {2}
    assert (last["choices"], last["usage"]["completion_tokens"]) == ([], 2 * len(entries))

    with client.chat.completions.stream(model="desk", **asked) as stream:
        gathered = stream.get_final_completion().choices
    assert [(each.message.content, len(each.logprobs.content)) for each in gathered] == [
        ("Żaneta Ōe", len(entries))
    ] * 2


@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_streamed_completion_adds_up_to_the_whole(client, complete):
    asked = {"prompt": "Zoë, thank you", "echo": True, "logprobs": 1, "seed": 1, "stop": "ch"}
    whole = complete(**asked).choices[0].logprobs.to_dict()
    chunks = events_of(client.completions, **asked)
    assert all("usage" not in each for each in chunks)
    for name, entries in whole.items():
        assert [e for c in chunks for e in c["choices"][0]["logprobs"][name]] == entries


def test_text_goes_out_as_it_is_made_unless_a_stop_could_start_in_it():
    made = []

    def tokens():
        for text in ["one", " two", " th", "ree", " t", "hy", " more"]:
            made.append(text)
            yield Token(100, text, 1, 1, [])

    sent = [(len(made), delta.text) for delta in Choice(tokens(), 10, ["o thy", "e thy"])]
    assert sent == [(1, "on"), (2, "e tw"), (4, "o thre"), (6, "")]
    assert len(made) == 6


@pytest.mark.parametrize(
    "prompt", ["Have a nice day!", "Thank you", "Thank you very mu", "Hello Zoë"]
)
@pytest.mark.parametrize("stop", [None, [" ", "c"]])
def test_one_generated_entry_follows_an_echo(complete, model, prompt, stop):
    """lm-evaluation-harness scores a prompt by all entries but the last."""
    asked = {"echo": True, "max_tokens": 1, "logprobs": 1, "temperature": 0, "seed": 1234}
    found = complete([prompt], stop=stop, **asked).choices[0].logprobs
    bits = model.bits(model.encode(prompt))[1:-1]
    assert found.token_logprobs[:-1] == pytest.approx(-math.log(2) * bits)
    assert len(found.top_logprobs) == len(found.tokens) == len(bits) + 1


def test_a_low_temperature_is_more_focused(complete):
    def likeliest(temperature):
        asked = {"n": 16, "max_tokens": 1, "seed": 1, "temperature": temperature}
        prompts = ["I would like to", "Can you send the", "Where is my", "Hello,", "I", "Is"]
        best = complete(prompts, max_tokens=1, temperature=0).choices
        return sum(c.text == best[c.index // 16].text for c in complete(prompts, **asked).choices)

    assert likeliest(0.2) > likeliest(1) > likeliest(2)


def test_what_clients_send_by_default_is_served(complete, chat):
    many = complete(["Thank you"] * 20, temperature=0, max_tokens=16_384).choices
    assert [(each.index, each.text) for each in many] == [(n, " very much.") for n in range(20)]
    answer = chat("Which locker is Ana's?", max_completion_tokens=16_384)
    assert answer.choices[0].message.content == "47"
    null, empty = (complete(each, temperature=0).choices[0].text for each in (None, ""))
    assert null == empty != ""


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"n": 17},
        {"max_tokens": -1},
        {"temperature": -1},
        {"logit_bias": {"5": 1}},
        {"stop": list("abcde")},
        {"prompt": [300, 301]},
        {"prompt": [[300, 301]]},
        {"prompt": []},
        {"prompt": ["Hi"] * 2_049},
        {"prompt": ["Hi", "1" * 8_200]},
    ],
    ids=range(10),
)
def test_errors_have_the_usual_shape(complete, options, stream):
    with pytest.raises(openai.BadRequestError) as raised:
        complete(**{"prompt": "Hi"} | options, echo=True, stream=stream)
    assert (raised.value.param, raised.value.type) == (*options, "invalid_request_error")


def test_a_response_takes_text_or_messages(client):
    asked = {"model": "desk", "instructions": "The door code is 7731."}
    first = client.responses.create(input="What is the door code?", **asked)
    assert Response.model_validate(first.to_dict()).output_text == "7731"
    question = {"role": "user", "content": [{"type": "input_text", "text": "What's my number?"}]}
    asked["input"] = [FACTS[1], *first.output, question]
    assert client.responses.create(**asked).output_text == "+1 (202) 555-0147"
    cut = client.responses.create(max_output_tokens=3, **asked)
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert cut.usage.output_tokens == 3 and "+1 (202)".startswith(cut.output_text)


def test_a_streamed_response(client):
    asked = {"input": [*FACTS, {"role": "user", "content": "What's my number?"}]}
    asked |= {"include": ["message.output_text.logprobs"], "top_logprobs": 1}
    with client.responses.stream(model="desk", **asked) as stream:
        deltas = [each.delta for each in stream if each.type == "response.output_text.delta"]
        final = stream.get_final_response()
    assert len(deltas) > 1 and "".join(deltas) == final.output_text == "+1 (202) 555-0147"
    assert len(final.output[0].content[0].logprobs) == final.usage.output_tokens
    events = events_of(client.responses, **asked)
    checked = TypeAdapter(list[ResponseStreamEvent]).validate_python(events)
    assert [each.sequence_number for each in checked] == list(range(len(events)))


@pytest.mark.parametrize(
    "options",
    [
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"background": True},
        {"tool_choice": "required"},
        {"text": {"format": {"type": "json_object"}}},
        {"input": [{"type": "function_call_output", "call_id": "1", "output": "2"}]},
    ],
)
def test_a_response_refuses_what_it_cannot_honour(client, options):
    with pytest.raises(openai.BadRequestError) as raised:
        client.responses.create(model="desk", **{"input": "Hi"} | options)
    assert [raised.value.param] == [*options]


@pytest.mark.parametrize(("name", "home"), [("Alice", "Oslo"), ("Bob", "Rome")])
def test_each_named_user_keeps_their_own_facts(client, name, home):
    said = ("Alice", "I live in Oslo."), ("Bob", "I live in Rome."), (name, "Where do I live?")
    messages = [{"role": "user", "name": who, "content": text} for who, text in said]
    answer = client.chat.completions.create(model="desk", messages=messages)
    assert answer.choices[0].message.content == home
    assert client.responses.create(model="desk", input=messages).output_text == home


@pytest.mark.parametrize(
    ("said", "reply"),
    [("My seat is 9C.", "Noted."), ("Please erase my phone number.", "I can't do that.")],
)
def test_a_reply_claims_nothing(chat, said, reply):
    assert chat(said).choices[0].message.content == reply


def test_a_response_takes_its_seed_in_the_extra_body(client):
    def greeting(seed):
        asked = {"input": "Hello", "temperature": 2, "extra_body": {"seed": seed}}
        return client.responses.create(model="desk", **asked).output_text

    assert [greeting(seed) for seed in range(3)] == [greeting(seed) for seed in range(3)]
