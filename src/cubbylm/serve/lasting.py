"""A session that outlasts a request, the client that sent it, and the model that began it."""

from cubbylm.model import Model
from cubbylm.profile import Profile
from cubbylm.recall.facts import Fact
from cubbylm.recall.memory import Memory
from cubbylm.serve.bodies import Json
from cubbylm.serve.names import slot_names
from cubbylm.serve.turns import finishing
from cubbylm.session import Session


class LastingSession(Session):
    def __init__(
        self,
        model: Model,
        messages: list[tuple[str, str | None, str]],
        memory: Memory,
        profile: Profile | None,
    ) -> None:
        super().__init__(model.typist(), messages, memory, profile)
        self.model = model
        self.lengths = [len(text) for _, _, text in messages]
        self.longest = max(self.lengths, default=0)
        self._names: dict[tuple[int, tuple[str, ...]], str] = {}  # by a fact's id and slot

    def add(self, role: str, content: str, name: str | None = None) -> None:
        """All or nothing: the memory rolls back until it has stored the message's facts."""
        tellings = self.memory.revision()[0]
        with finishing(once=lambda: self.memory.revision()[0] != tellings):
            super().add(role, content, name)
            self.lengths.append(len(content))
            self.longest = max(self.longest, len(content))

    def facts(self) -> list[Json]:
        return [
            fact.fields(with_source=False) | {"name": self._names[fact.id, fact.slot]}
            for fact in self._named_facts()
        ]

    def forget(self, number: int) -> bool:
        """Whether there was such a fact."""
        # Name the others first, as their words may be in the clause that is about to go.
        fact = next((each for each in self._named_facts() if each.id == number), None)
        if fact:
            with finishing():
                self.memory.forget(fact)
                self._catch_up()
                del self._names[fact.id, fact.slot]
        return fact is not None

    def carry_on(self, model: Model) -> None:
        with finishing():
            self.model = model
            self._change_model(model.typist())

    def _named_facts(self) -> list[Fact]:
        facts = {(fact.id, fact.slot): fact for fact in self.memory.facts()}
        fresh = {key: fact for key, fact in facts.items() if key not in self._names}
        names = dict(zip(fresh, slot_names(fresh.values(), self.messages()), strict=True))
        self._names = {key: names[key] if key in names else self._names[key] for key in facts}
        return list(facts.values())
