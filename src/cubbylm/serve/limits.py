"""What one server accepts. Past any of these, the answer is a 4xx."""

BODY = 1_000_000  # bytes
MAX_TOKENS = 8_192
CHOICES = 16  # n, and also prompts x n
RIVALS = 20  # logprobs
STOPS = 4
MESSAGES = 5_000  # in a request, and in a session
SESSIONS = 512
SESSION_TEXT = 1_000_000  # characters
ALL_SESSION_TEXT = 16_000_000
IDLE = 1_800  # seconds after which a session is dropped
