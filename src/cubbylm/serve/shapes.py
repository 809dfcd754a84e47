"""What the routes answer, for the OpenAPI schema. Building these for each key would be slow."""

from pydantic import BaseModel, Field


class Source(BaseModel):
    message: int
    start: int
    end: int


class Word(BaseModel):
    text: str
    start: int
    probability: float
    votes: dict[str, float] | None = Field(None, description="Shares: contexts, pointer and slot.")
    source: Source | None = None
    cell: int | None = None


class Suggested(BaseModel):
    suggestions: list[Word]
    completion: str | None = None
    completion_probability: float | None = None
    cells: list[int] | None = None


class Spelled(BaseModel):
    letters: dict[str, float]
    other: float = Field(description="The probability of each character that is not listed.")


class Scored(BaseModel):
    bits: float
    bytes: int
    tokens: int
    bits_per_byte: float
    pieces: list[tuple[str, float]] | None = None


class Fact(BaseModel):
    value: str
    speaker: str
    source: str | None = Field(None, description="The whole message. Lists leave it out.")
    span: tuple[int, int]
    clause: tuple[int, int]
    slot: list[str]
    key: str = Field(description="A product of primes, in decimal.")
    id: int = Field(description="0 for a span that answers a question but fills no stored slot.")
    message: int = Field(description="The number of the message that holds it.")
    parts: list["Fact"] = Field(description="Each of several values, which `value` joins.")


class Recalled(BaseModel):
    fact: Fact | None


class Listed(BaseModel):
    facts: list[Fact]


class Told(Listed):
    messages: int
    new: int = Field(description="How many of them had not been told before.")


class Hit(BaseModel):
    text: str
    speaker: str
    at: str | None
    score: int


class Found(BaseModel):
    hits: list[Hit]


class Slot(BaseModel):
    id: int
    slot: list[str]


class Forgotten(BaseModel):
    facts: list[Slot]
    messages: int = Field(description="How many lost some of their text.")


class Learned(BaseModel):
    learned: int = Field(description="1, or 0 if there was nothing to learn.")


class Unlearned(BaseModel):
    places: int = Field(description="How many held the text.")


class Taught(BaseModel):
    documents: list[str | list[dict[str, str]]] = Field(
        description="Texts and chats. `…` stands for what was withheld or forgotten."
    )
    blocked: list[str]
    approved: list[str]


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Refusal(BaseModel):
    error: Problem
