"""`demo`: a tour, on a model of real chat."""

import contextlib
import json
from collections.abc import Iterator
from importlib import resources
from typing import TYPE_CHECKING

from cubbylm import __version__, extras
from cubbylm.cli import terminal
from cubbylm.cli.terminal import say
from cubbylm.errors import ModelFileError

if TYPE_CHECKING:
    from cubbylm.model import Model
    from cubbylm.session import Session


def demo_model() -> "Model":
    """Trained once, and then kept in the user's cache."""
    import platformdirs

    from cubbylm.model import load

    path = platformdirs.user_cache_path("cubbylm") / f"demo-{__version__}.cubby"
    with contextlib.suppress(OSError, ModelFileError):
        model = load(path)
        terminal.announce_compiling()
        return model
    extras.require("demo")
    from cubbylm.training.pipeline import train

    terminal.announce_compiling()
    terminal.note("training on 2.4M words of real chat (Myers, Etchart and Fulda 2020)")
    with terminal.progress() as progress:
        model = train(_chats(), progress=progress)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        model.save(path)
    return model


def _chats() -> Iterator[list[dict[str, str]]]:
    dataset = json.loads((resources.files("chitchat_dataset") / "dataset.json").read_bytes())
    for chat in dataset.values():
        yield [
            {"role": turn[0]["sender"], "content": " ".join(line["text"] for line in turn)}
            for turn in chat["messages"]
        ]


def demo() -> None:
    """Train on real chat, and show each of the four jobs."""
    model = demo_model()
    for show in (_show_typing, _show_drafting, _show_recall, _show_scores):
        show(model)


def _show_typing(model: "Model") -> None:
    from cubbylm.profile import Profile

    say("Suggestions")
    _show_suggestions(model.session(), "What is your fav", "I have never ", "That sounds intres")

    say("\nCompletions")
    for draft in ("Hi! How are", "What are you stud", "It was nice talk"):
        say(f"  {draft}[{model.complete(draft, max_tokens=12)}]")

    say("\nNames from this conversation")
    session = model.session()
    _tell(session, "I'm Thessaly Okonkwo, and my order is ZX-48213.")
    _show_suggestions(session, "Nice to meet you, The", "I found order Z")

    say("\nWhat a profile has learned")
    with Profile() as profile:
        for sentence in ("We hiked up to Lake Zorblax.", "Lake Zorblax was frozen."):
            profile.learn(sentence)
            say(f"  learned: {sentence}")
        _show_suggestions(model.session(profile=profile), "Let's swim in Lake ")


def _show_drafting(model: "Model") -> None:
    """A recorded answer stands in for an LLM, and this model's tokens for its ids."""
    from cubbylm.drafter import Drafter
    from cubbylm.evaluation.replay import steps_of

    text = "The museum opens at nine on weekdays, and the guided tour leaves from the main hall."
    prompt, answer = f"Change nine to ten: {text}", text.replace("nine", "ten")
    say(f"\nDrafting, with a bar after each step of the LLM\n  user: {prompt}")
    prompt_ids, answer_ids = (model.vocabulary.encode_text(" " + each) for each in (prompt, answer))
    steps = [model.decode(ids) for ids, _ in steps_of(Drafter().start(prompt_ids), answer_ids, 0)]
    say(f" {'|'.join(steps)}|  {len(answer_ids)} tokens in {len(steps)} steps")


def _show_recall(model: "Model") -> None:
    say("\nRecall")
    session = model.session()
    _tell(session, "Ana's locker is 47 and Ben's is 52.")
    _tell(session, "You can reach me on +1 (202) 555-0147, by the way.")
    _show_suggestions(session, "Ana's locker is ")
    _ask(session, "Which locker is Ben's?", "What's my phone number?", "And Cara's locker?")
    _tell(session, "Actually, Ben's locker is 18 now.")
    _ask(session, "Which locker is Ben's?")


def _show_scores(model: "Model") -> None:
    say("\nScores, in bits per byte")
    for text in (
        "What do you like to do for fun?",
        "Fun for do to like you do what?",
        "Zxq vbnk jhw qpz.",
    ):
        say(f"  {model.score(text).bits_per_byte:.2f}  {text}")


def _tell(session: "Session", message: str) -> None:
    session.add("user", message)
    say(f"  user: {message}")


def _ask(session: "Session", *questions: str) -> None:
    for question in questions:
        session.add("user", question)
        say(f"  user: {question:28}-> {session.reply().text}")


def _show_suggestions(session: "Session", *drafts: str) -> None:
    for draft in drafts:
        say(f"  {draft + '|':28}{', '.join(word.text for word in session.suggest(draft))}")
