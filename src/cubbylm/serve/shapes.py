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


class Scored(BaseModel):
    bits: float
    bytes: int
    tokens: int
    bits_per_byte: float
    pieces: list[tuple[str, float]] | None = None


class Fact(BaseModel):
    value: str
    speaker: str
    source: str
    span: tuple[int, int]
    clause: tuple[int, int]
    slot: list[str]
    key: str = Field(description="A product of primes, in decimal.")
    id: int


class Recalled(BaseModel):
    fact: Fact | None


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Refusal(BaseModel):
    error: Problem
