import time
from collections.abc import Callable

from shop.retry import RetryPolicy


def pay(charge: Callable[[], bool], policy: RetryPolicy) -> bool:
    attempt = 1
    while not charge():
        if not policy.allows(attempt):
            return False
        time.sleep(policy.delay(attempt))
        attempt += 1
    return True
