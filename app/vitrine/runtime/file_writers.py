"""Whether a file is still being written. Half of an NDJSON or YAML file parses, so its content cannot tell."""

import os
import signal
import stat
import sys
import time
from pathlib import Path

# How long a file must go unchanged to count as finished, with and without knowing that no program has it open.
QUIET_SECONDS = 1
BLIND_QUIET_SECONDS = 3

_NETWORK_FILE_SYSTEMS = ("nfs", "nfs4", "cifs", "smb3")


def is_being_written(path: Path, *, wait: bool) -> bool:
    """True if a program has the file open for writing.

    A script that appends with `>>` closes the file between lines. With `wait`, this also blocks until the last write
    is a quiet period old, and is true if another comes meanwhile.
    """
    before = path.stat()
    if not stat.S_ISREG(before.st_mode):
        return False
    if has_writer := _has_open_writer(path, before.st_dev):
        return True
    # A write sets both times. A rename, or a copy that keeps its original's times, then moves only the second,
    # unless it comes within the same tick of the kernel's clock.
    if not wait or before.st_ctime_ns > before.st_mtime_ns:
        return False
    period = BLIND_QUIET_SECONDS if has_writer is None else QUIET_SECONDS
    remaining = min(period, before.st_mtime + period - time.time())  # a file server's clock may be ahead
    if remaining <= 0:
        return False
    time.sleep(remaining)
    after = path.stat()
    return (after.st_mtime_ns, after.st_size) != (before.st_mtime_ns, before.st_size) or is_being_written(
        path, wait=False
    )


def _has_open_writer(path: Path, device: int) -> bool | None:
    """None where that cannot be known.

    Linux refuses a read lease on a file that any process, in any container, has open for writing: see fcntl(2).
    It gives leases only to the file's owner, or to a process with CAP_LEASE.
    """
    if sys.platform != "linux":
        return None
    import fcntl

    with path.open("rb", buffering=0) as file:
        try:
            # A writer who arrives during the lease has its holder signalled. The default signal would end the process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except BlockingIOError:
            # Network file systems refuse in the same way for reasons of their own.
            return None if file_system(device) in _NETWORK_FILE_SYSTEMS else True
        except OSError:
            return None
    return False


def file_system(device: int) -> str | None:
    """Its type, such as ext4, if Linux lists the device among its mounts."""
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = (line.split() for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines())
    return next((mount[mount.index("-") + 1] for mount in mounts if mount[2] == number), None)
