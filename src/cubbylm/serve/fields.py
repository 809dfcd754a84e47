"""What the bodies of several routes have in common."""

import secrets
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from cubbylm.corpus.documents import checked_text, named_messages, role_named
from cubbylm.errors import CubbyError
from cubbylm.serve import limits
from cubbylm.serve.bodies import Json
from cubbylm.serve.refusals import Refused


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: object) -> object:
        """Pydantic would go on to list every unknown field, however many there are."""
        known = {field.alias or name for name, field in cls.model_fields.items()}
        for name in given if isinstance(given, dict) else ():
            if name not in known:
                raise Refused(ascii(name)[1:-1], "there is no such field")
        return given


def checked_message(message: Json) -> Json:
    """A training file may name its speakers and hold pictures. In a request those are mistakes."""
    named_messages([message])
    role_named(message.get("role"))
    parts = message.get("content")
    for part in parts if isinstance(parts, list) else ():
        if isinstance(part, dict) and "text" not in part and "refusal" not in part:
            raise CubbyError('the model reads text alone, and a part has no "text"')
    return message


Messages = Annotated[
    list[Annotated[Json, AfterValidator(checked_message)]],
    Field(max_length=limits.MESSAGES, fail_fast=True),
    Field(description='Objects with "role" and "content"; a user\'s may have a "name".'),
]
Scope = Annotated[
    str,
    Field(max_length=limits.SCOPE, description="Whose memory: any text. Scopes share nothing."),
    AfterValidator(checked_text),
]
Limit = Annotated[
    int | None, Field(ge=0, description=f"No more than {limits.MAX_TOKENS:,} are written.")
]
Rivals = Annotated[int | None, Field(ge=0, le=limits.RIVALS)]


def only(*harmless: object, why: str = "this is not supported") -> AfterValidator:
    """For a field that asks for what this server cannot do, unless it has such a value."""

    def check(value: object) -> object:
        if value and value not in harmless:
            raise CubbyError(why)
        return value

    return AfterValidator(check)


def example(**body: Any) -> ConfigDict:
    """A body for the API page."""
    return ConfigDict(json_schema_extra={"examples": [body]})


def first_limit(*asked: int | None) -> int:
    return min(
        next((each for each in asked if each is not None), limits.MAX_TOKENS), limits.MAX_TOKENS
    )


class Sampling(BaseModel):
    model: str = Field("", description="Any name reaches the one model that is served.")
    temperature: float | None = Field(
        1, ge=0, le=2, description="0 is greedy. Below 1 sharpens the votes, and above flattens."
    )
    seed: int | None = None
    stream: bool | None = False

    @property
    def heat(self) -> float:
        return 1 if self.temperature is None else self.temperature

    def seeds(self, count: int) -> list[int | None]:
        """One for each choice. None is greedy."""
        first = secrets.randbits(62) if self.seed is None else self.seed
        return [(first + (number << 40)) % 2**64 if self.heat else None for number in range(count)]
