"""The guard: learning may go on only while reach holds on rows that it never sees."""

from dataclasses import dataclass

ANCHOR_ROWS = 3_847
TOLERANCE = 24
_REJECTIONS_IN_A_ROW = 3


@dataclass
class Guard:
    """Judges each interval of learning. After a rejection, the caller restores its last state."""

    start: int  # anchor rows reached before any learning
    intervals: int  # how many the run plans
    rejected: int = 0
    streak: int = 0

    def holds(self, reach: int) -> bool:
        return reach >= self.start - TOLERANCE

    def accepts(self, reach: int) -> bool:
        accepted = self.holds(reach)
        self.rejected += not accepted
        self.streak = 0 if accepted else self.streak + 1
        return accepted

    @property
    def stop(self) -> str | None:
        """Why the run has become a no-op, if it has."""
        if self.streak >= _REJECTIONS_IN_A_ROW:
            return "three rejections in a row"
        if 2 * self.rejected > self.intervals:
            return "more than half rejected"
        return None
