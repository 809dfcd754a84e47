"""Tell who answers from who asks, among speakers known only by name."""

from collections import Counter, defaultdict
from collections.abc import Iterable

NOBODY = ""  # the speaker of a row that names none


def find_assistants(conversations: Iterable[list[str]]) -> set[str]:
    """Each conversation lists its distinct speakers: names, or "user" and "assistant".

    A desk's agents are in more conversations than its customers, so names are taken from the
    busiest down, and on a tie whoever spoke first comes last. A name is an assistant if it is the
    busiest in some conversation, and most of its conversations still lack one. Any doubt leaves
    a user, of whom less is learned.
    """
    arrival: dict[str, int] = {}
    met: defaultdict[str, list[list[str]]] = defaultdict(list)
    opened: Counter[str] = Counter()
    for speakers in conversations:
        for name in speakers:
            arrival.setdefault(name, len(arrival))
        if len(speakers) > 1:  # writing unanswered makes nobody an assistant
            opened[min(speakers, key=arrival.__getitem__)] += 1
            for name in speakers:
                met[name].append(speakers)

    names = met.keys() - {"user", "assistant", NOBODY}
    assistants, busier = {"assistant"}, set[str]()
    for name in sorted(names, key=lambda name: (-len(met[name]), opened[name], arrival[name])):
        leads = any("user" in each or busier.isdisjoint(each) for each in met[name])
        needed = sum("user" in each or assistants.isdisjoint(each) for each in met[name])
        if leads and 2 * needed > len(met[name]):
            assistants.add(name)
        busier.add(name)
    return assistants
