"""Time `ask` in whichever version is on the path: a chat in, and its seconds out, line by line."""

import json
import sys
import time

import cubbylm

if __name__ == "__main__":
    print(cubbylm.__file__, flush=True)
    for line in sys.stdin:
        *told, (asker, question) = json.loads(line)
        with cubbylm.Memory() as memory:
            for speaker, text in told:
                memory.tell(text, speaker)
            began = time.perf_counter()
            memory.ask(question, asker)
            print(time.perf_counter() - began, flush=True)
