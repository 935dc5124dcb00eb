import pytest

from irlc.models.call_limit import CallLimit


def test_calls_pass_through_until_the_limit():
    limited = CallLimit(round, 2, "too often")
    assert [limited(1.26), limited(1.26, ndigits=1)] == [1, 1.3]
    with pytest.raises(RuntimeError, match="too often"):
        limited(1.26)
