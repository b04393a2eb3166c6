from shop.retry import RetryPolicy


def test_the_fifth_attempt_is_the_last():
    assert RetryPolicy().allows(4)
    assert not RetryPolicy().allows(5)
