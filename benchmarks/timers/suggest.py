"""A chat in, with the places to cut each message, and the seconds of `suggest` at each out."""

import sys
import time
from functools import partial

import cubbylm
from benchmarks.timers import serve


def suggest_seconds(model: cubbylm.Model, chat: list[tuple[str, str, list[int]]]) -> list[float]:
    session, times = model.session(), []
    for number, (role, message, ends) in enumerate(chat, 1):
        for end in ends:
            draft = message[:end]
            began = time.perf_counter()
            session.suggest(draft, 3, role)
            times.append(time.perf_counter() - began)
        if number < len(chat):
            session.add(role, message)
    return times


if __name__ == "__main__":
    serve(partial(suggest_seconds, cubbylm.load(sys.argv[1])))
