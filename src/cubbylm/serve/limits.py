"""What one server accepts."""

BODY = 1_000_000  # bytes
MAX_TOKENS = 8_192  # written for one choice, and echoed from one prompt
CHOICES = 16  # n
ALL_CHOICES = 2_048  # prompts x n
RIVALS = 20  # logprobs
STOPS = 4
MESSAGES = 5_000  # in a request, and in a session
SESSIONS = 512
SESSION_TEXT = 1_000_000  # characters
ALL_SESSION_TEXT = 16_000_000
SCOPED_SESSIONS = 64  # each keeps a connection to the memory file
CONNECTIONS = 8  # to the memory file, for its own routes
SCOPE = 200  # characters
PHRASES = 5_000  # blocked or approved by one request
DOCUMENTS = 10_000  # of a profile, listed by one request
IDLE = 1_800  # seconds after which a session is dropped
