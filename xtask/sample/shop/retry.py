import random

MAX_ATTEMPTS = 5


class RetryPolicy:
    """Decides whether a failed payment is tried again, and when."""

    def allows(self, attempt: int) -> bool:
        return attempt < MAX_ATTEMPTS

    def delay(self, attempt: int) -> float:
        return random.uniform(0, 2**attempt)
