"""How much of a proposal is worth checking, by what this host's steps are measured to cost."""

import statistics
import threading
from collections import deque
from collections.abc import Sequence

LENGTHS = (1, 2, 3, 4, 5, 7, 11, 15, 23, 31)  # with the token before, long ones are fours
_FEWEST_SAMPLES, _MOST_SAMPLES = 2, 15
_SAMPLED_STEPS = 3  # after a plain one
_PLAIN_EVERY = 64  # steps, at the least
_HOPED_SLOPE = 0.25  # of the slope so far
_RETRIAL_SHARE = 0.01  # of the host's time
_LEAST_GAIN = 1.03  # a smaller one is within the error of the costs
_FADING = 0.99  # a step, of the record of right tokens
_PRIOR_TOKENS = 2


class Pacer:
    """Picks the length with the most expected tokens a second. Threads can share one.

    A cost is in plain steps, which check nothing. It is sampled only just after one, so that it
    holds as the context grows and the machine's load changes. Each length has its own median, as
    costs are noisy and need not rise smoothly, or at all.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._samples = {length: deque[float](maxlen=_MOST_SAMPLES) for length in LENGTHS}
        self._costs: dict[int, float] = {}  # the stalest first
        self._plain_seconds = deque[float](maxlen=2)  # either may have stalled
        self._steps_since_plain = 0
        self._plain_every = -1  # it grows, so that an early error in the costs is soon found
        self._allowance = 0.0  # what may be lost on trying a length again, in plain steps
        self._right = self._expected = 0.0

    def best_length(self, probabilities: Sequence[float]) -> int:
        """`probabilities`: for each token, that it is right with all before it."""
        with self._lock:
            if self._steps_since_plain >= self._plain_every:
                return 0
            trust = min((self._right + _PRIOR_TOKENS) / (self._expected + _PRIOR_TOKENS), 1)
            tokens = {
                length: 1 + trust * sum(probabilities[:length])
                for length in LENGTHS
                if length <= len(probabilities)
            }
            rates = {n: tokens[n] / self._costs[n] for n in tokens if n in self._costs}
            rates[0] = _LEAST_GAIN
            best = max(rates, key=rates.__getitem__)
            if unknown := self._promising(tokens, rates[best]):
                return unknown if self._steps_since_plain < _SAMPLED_STEPS else 0
            return best if self._steps_since_plain else self._retrial(tokens, rates[best]) or best

    def record(self, probabilities: Sequence[float], right: int, seconds: float) -> None:
        """A step checked tokens of these `probabilities`, and `right` of them were."""
        with self._lock:
            self._right = self._right * _FADING + right
            self._expected = self._expected * _FADING + sum(probabilities)
            length = len(probabilities)
            self._allowance += _RETRIAL_SHARE * self._costs.get(length, 1)
            if not length:
                self._plain_seconds.append(seconds)
                self._steps_since_plain = 0
                self._plain_every = min(self._plain_every + 1, _PLAIN_EVERY)
                return
            if self._steps_since_plain < _SAMPLED_STEPS:
                samples = self._samples[length]
                samples.append(max(seconds / min(self._plain_seconds), 1))
                if len(samples) >= _FEWEST_SAMPLES:
                    self._costs.pop(length, None)
                    self._costs[length] = statistics.median_low(samples)
            self._steps_since_plain += 1

    def _promising(self, tokens: dict[int, float], best_rate: float) -> int:
        """A length of unknown cost that would be best if costs levelled off, or 0."""
        known, cost, slope = 0, 1.0, 0.0
        for length in tokens:
            if length in self._costs:
                known, cost = length, min(self._samples[length])
                slope = _HOPED_SLOPE * (cost - 1) / length
            elif tokens[length] / (cost + slope * (length - known)) > best_rate:
                return length
        return 0

    def _retrial(self, tokens: dict[int, float], best_rate: float) -> int:
        """The length with the stalest cost, if the allowance covers what it loses, or 0."""
        stalest = next((length for length in self._costs if length in tokens), 0)
        if not stalest:
            return 0
        loss = max(self._costs[stalest] - tokens[stalest] / best_rate, 0)
        if loss > self._allowance:
            return 0
        self._allowance -= loss
        return stalest
