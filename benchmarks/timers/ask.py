"""A chat in, and the seconds of its last message as a question out."""

import time

import cubbylm
from benchmarks.timers import serve


def ask_seconds(messages: list[tuple[str, str]]) -> float:
    *told, (asker, question) = messages
    with cubbylm.Memory() as memory:
        for speaker, text in told:
            memory.tell(text, speaker)
        began = time.perf_counter()
        memory.ask(question, asker)
        return time.perf_counter() - began


if __name__ == "__main__":
    serve(ask_seconds)
