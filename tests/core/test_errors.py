import errno

from core.errors import as_refusal


def test_a_full_disk_is_named_and_other_errors_are_bugs():
    assert "disk is full" in str(as_refusal(OSError(errno.ENOSPC, "No space left on device")))
    assert "error of its own" in str(as_refusal(OSError(errno.EBADF, "Bad file descriptor")))
