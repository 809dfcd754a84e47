"""What calls in `cubbylm.h` share: statuses, checked text, and blocks of the caller's memory."""

from cubbylm.compiled.addresses import address_of, bytes_at, overlay
from cubbylm.compiled.arrays import U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import CACHE_LINE, Struct
from cubbylm.tokens.characters import character_at
from cubbylm.writing.letters import is_character

OK, NOT_A_MODEL, CUT_OFF, DAMAGED, TOO_NEW, TOO_OLD, NOT_FOR_TEXT = range(0, -7, -1)
NO_ROOM, BAD_TEXT, BAD_ARGUMENT, NOT_OPEN = range(-7, -11, -1)
NEXT_ROLE = -1
MODEL, SESSION, PROFILE = (int.from_bytes(kind) for kind in (b"CubbyMod", b"CubbySes", b"CubbyPro"))


class Block(Struct):
    """The head of a block. Its body starts on the next cache line."""

    seal: int  # its kind ^ its address, while it is open
    model: int  # the address of that block
    checksum: int  # of the model's file, as another may have been opened there since


_HEAD = Block.byte_size
HEAD_ROOM = _HEAD + CACHE_LINE
block_at = overlay(Block)


@inlined
def body_of(block: Block) -> int:
    return address_of(block) + HEAD_ROOM - 1 & -CACHE_LINE


@called
def has_cleared(memory: U8, size: int) -> bool:
    """Whether it has that size. Whatever was open there is closed, even if not."""
    memory[: size if len(memory) >= size else _HEAD] = 0
    return len(memory) >= size


@inlined
def seal(block: Block, kind: int, model: Block) -> None:
    block.model, block.checksum = address_of(model), model.checksum
    block.seal = kind ^ address_of(block)


@called
def is_open(block: Block, kind: int) -> bool:
    """And its model too."""
    if block.seal != kind ^ address_of(block):
        return False
    model = block_at(block.model)
    return model.seal == MODEL ^ block.model and model.checksum == block.checksum


@inlined
def wipe(start: int, end: int) -> None:
    bytes_at(start, end - start)[:] = 0


@called
def text_end(text: Bytes, at: int) -> int:
    """Of the run of well-formed UTF-8 that starts here."""
    while at < len(text):
        code, end = character_at(text, at)
        if not is_character(code, end - at):
            break
        at = end
    return at


@inlined
def is_text(text: Bytes) -> bool:
    return text_end(text, 0) == len(text)
