"""Learn byte-pair merges, in a process of their own.

The library starts a pool of threads that lasts as long as its process. A forked child would have
the pool without its threads, and wait on it for ever.
"""

import contextlib
import marshal
import os
import subprocess
import sys
from collections.abc import Iterable

_PROGRAM = """
import marshal, signal, sys, rustbpe
signal.signal(signal.SIGINT, signal.SIG_DFL)
def texts():
    while len(head := sys.stdin.buffer.read(4)) == 4:
        yield sys.stdin.buffer.read(int.from_bytes(head)).decode()
trainer = rustbpe.Tokenizer()
trainer.train_from_iterator(texts(), vocab_size=int(sys.argv[1]), pattern=sys.argv[2])
ranked = sorted(trainer.get_mergeable_ranks(), key=lambda pair: pair[1])
marshal.dump([bytes(token) for token, _ in ranked], sys.stdout.buffer)
"""


def learn_merges(texts: Iterable[str], size: int, pattern: str) -> list[bytes]:
    """The 256 bytes, then each merged token in turn. None crosses a match of `pattern`."""
    command = [sys.executable, "-P", "-c", _PROGRAM, str(size), pattern]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as child:
        assert child.stdin
        with contextlib.suppress(BrokenPipeError):  # its exit status says more
            for encoded in map(str.encode, texts):
                child.stdin.write(len(encoded).to_bytes(4) + encoded)
        tokens = child.communicate()[0]
    if child.returncode:
        raise ChildProcessError(f"learning the vocabulary failed with status {child.returncode}")
    return list(dict.fromkeys(marshal.loads(tokens)))
