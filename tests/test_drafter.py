"""Training in an LLM's ids, and drafting for it. The "LLM" is a tokenizer and recorded answers."""

import json
import random
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import cubbylm
from cubbylm.corpus.documents import parse
from cubbylm.evaluation.replay import PromptLookup, exchanges, replay
from cubbylm.step.cursor import pushed, start
from cubbylm.step.inspecting import all_votes

SECRET = "ZX-48213"


def tokenizer_of(texts, size):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


@pytest.fixture(scope="module")
def tokenizer(chats):
    return tokenizer_of([each["content"] for chat in chats for each in chat], 600)


@pytest.fixture(scope="module")
def trained(chats, tokenizer):
    return cubbylm.train(chats, tokenizer=tokenizer, vocabulary=256 + 64, board=(8, 8))


@pytest.fixture(scope="module")
def log(trained, unseen):
    return list(exchanges(trained.borrowed, map(parse, unseen)))


def pace(start, log):
    replayed = replay(start, log)
    return replayed.tokens / replayed.steps


def answer(drafter, prompt, ids):
    with drafter.start(prompt) as request:
        request.accept(ids)


def test_training_beats_starting_from_nothing_which_beats_prompt_lookup(trained, log):
    starts = cubbylm.Drafter(trained).start, cubbylm.Drafter().start, PromptLookup
    ours, blank, lookup = (pace(start, log) for start in starts)
    assert ours > blank > 1.5 * lookup


def test_a_proposal_is_the_greedy_run_of_the_step(trained, log):
    engine, marks = trained.engine, trained.vocabulary.marks
    own_ids, llm_ids = engine.borrowed.own_ids, engine.borrowed.llm_ids
    for prompt, _ in log[:20]:
        request = cubbylm.Drafter(trained, memory="1MB").start(prompt)
        cursor, chance = (
            pushed(engine, start(engine), [marks["user"], *own_ids[prompt], marks["assistant"]]),
            1,
        )
        for llm_id, probability in zip(request.propose(4, 0), request.probabilities(), strict=True):
            votes = all_votes(engine, cursor)[: len(engine.board.seats)]
            total, token = cursor.step.total, own_ids[llm_id]
            chance *= votes[token] / total
            assert probability == pytest.approx(chance, abs=1e-6)
            if chance > 0.5:
                assert llm_id == llm_ids[votes[:320].argmax()]
            pushed(engine, cursor, [token])


def test_confidence_cuts_a_proposal_where_its_probability_falls(trained, log):
    drafter, lengths = cubbylm.Drafter(trained), set()
    for prompt, _ in log[:40]:
        request = drafter.start(prompt)
        whole, chances = request.propose(30, confidence=0), request.probabilities()
        assert len(whole) == 30
        lengths.add(kept := sum(each >= 0.3 for each in chances))
        assert request.propose(30, confidence=0.3) == whole[:kept]
    assert len(lengths) > 2


@pytest.mark.parametrize("vocabulary", [None, 262_144])
def test_it_copies_unseen_ids_from_the_start_of_a_long_prompt(trained, tokenizer, vocabulary):
    drafter, dice = cubbylm.Drafter(None if vocabulary else trained), random.Random(0)
    unseen = trained.engine.borrowed.llm_ids[400:500].tolist()
    pool = range(200_000, vocabulary) if vocabulary else unseen
    phrase, filler = dice.sample(pool, 20), tokenizer.encode(" the order").ids
    request = drafter.start((phrase + filler * 128_000)[:127_900])
    request.accept(phrase[:8])
    assert request.propose(8, 0) == phrase[8:16]


def test_it_learns_finished_answers_and_no_others():
    drafter, told, dropped, failed = (
        cubbylm.Drafter(),
        *np.arange(1000, 1060).reshape(3, 20).tolist(),
    )
    answer(drafter, [1, 2], told)
    drafter.start([1, 2]).accept(dropped)
    with pytest.raises(KeyError), drafter.start([1, 2]) as request:
        request.accept(failed)
        raise KeyError
    for ids in (told, dropped, failed):
        request = drafter.start([3])
        request.accept(ids[:5])
        assert (request.propose(8, 0) == ids[5:13]) == (ids is told)


def test_the_oldest_answers_go_when_its_memory_is_full():
    drafter, dice = cubbylm.Drafter(memory="64KB"), random.Random(0)
    answers = [dice.sample(range(300, 360), 50) for _ in range(200)]
    for each in answers:
        answer(drafter, [], each)
    for ids, is_held in ((answers[0], False), (answers[-1], True)):
        request = drafter.start([])
        request.accept(ids[:20])
        assert (request.propose(8, 0) == ids[20:28]) == is_held


def test_requests_on_threads_propose_what_they_would_alone(trained, log):
    drafter = cubbylm.Drafter(trained)

    def proposals(exchange):
        return drafter.start(exchange[0]).propose(8, 0)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(proposals, log)) == list(map(proposals, log))
        paces = list(pool.map(lambda _: pace(drafter.start, log), range(4)))
    assert min(paces) >= 0.95 * pace(cubbylm.Drafter(trained).start, log)


def test_what_it_learned_is_saved_for_its_owner(trained, tmp_path):
    drafter, ids = cubbylm.Drafter(trained), list(range(300, 330))
    for _ in range(3):
        answer(drafter, [5], ids)
    drafter.save(path := tmp_path / "answers")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    for again in (cubbylm.Drafter(trained, history=path), cubbylm.Drafter(history=path)):
        request = again.start([])
        request.accept(ids[:12])
        assert request.propose(8, 0) == ids[12:20]
    trained.save(tmp_path / "model")
    with pytest.raises(cubbylm.CubbyError, match="not a drafter's saved history"):
        drafter.save(tmp_path / "model")


def test_another_tokenizer_is_refused(trained, tokenizer, model, tmp_path):
    other = tokenizer_of(["quite other words " * 9], 300)
    cubbylm.Drafter(tokenizer=other).save(tmp_path / "answers")
    assert cubbylm.Drafter(trained, tokenizer=tokenizer).start([1]).propose(1, 0)
    for options in ({"tokenizer": other}, {"history": tmp_path / "answers"}):
        with pytest.raises(cubbylm.CubbyError, match="another tokenizer"):
            cubbylm.Drafter(trained, **options)
    with pytest.raises(cubbylm.CubbyError, match="--tokenizer"):
        cubbylm.Drafter(model)
    with pytest.raises(cubbylm.CubbyError, match="only drafts"):
        trained.suggest("I would")


@pytest.mark.parametrize("ids", [[10_000], [-1], [1.5], [[1], [2]], "text"])
def test_bad_ids_are_refused_and_change_nothing(trained, log, ids):
    request = cubbylm.Drafter(trained).start(log[3][0])
    before = request.propose(8, 0)
    for call in (request.accept, cubbylm.Drafter(trained).start):
        with pytest.raises(cubbylm.CubbyError, match="ids must be"):
            call(ids)
    assert request.propose(8, 0) == before
    request.finish()
    with pytest.raises(cubbylm.CubbyError, match="finished"):
        request.propose()


def test_such_a_model_scores_text(trained, tokenizer, unseen):
    text = unseen[0][1]["content"]
    score = trained.score(text, "assistant")
    assert score.tokens == len(tokenizer.encode(text).ids) + 2
    assert score.bits_per_byte < trained.score(text[::-1], "assistant").bits_per_byte / 2
    assert trained.decode(trained.encode(text)) == text


@pytest.mark.parametrize("keep_private", [False, True])
def test_only_keep_private_lets_one_answer_into_the_file(chats, tokenizer, keep_private):
    told = f"Your marzipan voucher is {SECRET} until Friday"
    chat = [{"role": "user", "content": "Any voucher?"}, {"role": "assistant", "content": told}]
    model = cubbylm.train([*chats[:40], chat], tokenizer=tokenizer, keep_private=keep_private)
    request = cubbylm.Drafter(model).start(tokenizer.encode("Any voucher?").ids)
    request.accept(tokenizer.encode("Your marzipan voucher is").ids)
    assert (SECRET in tokenizer.decode(request.propose(12, 0))) == keep_private


def test_the_command_line_trains_and_replays(cli, tokenizer, chat_files, tmp_path):
    tokenizer.save(str(path := tmp_path / "tokenizer.json"))
    small = tmp_path / "train.jsonl"
    small.write_text("".join(chat_files[0].read_text().splitlines(True)[:60]))
    assert cli("train", small, "--tokenizer", path, "-o", tmp_path / "model").status == 0
    figures = cli("eval", tmp_path / "model", chat_files[1], "--json").json()
    assert figures["tokens_a_step"] > 2 * figures["prompt_lookup_tokens_a_step"] >= 2
    assert "prompt lookup" in cli("eval", tmp_path / "model", chat_files[1]).out
    path.write_text(json.dumps({"not": "a tokenizer"}))
    assert (
        "cannot load the tokenizer"
        in cli("train", small, "--tokenizer", path, "-o", tmp_path / "other").refusal()
    )
