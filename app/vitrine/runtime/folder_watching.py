"""Says whether anything in a tree of folders has changed, at a cost that does not grow with the number of files.

Linux queues an inotify event before the write that causes it returns, so an empty queue proves that no save has
finished. Where there are no such events, or they would miss other machines' writes, each path is checked with `stat`.
"""

import logging
import os
import sys
from pathlib import Path

from vitrine.runtime.file_watching import Stamp, is_recent, stamp_of
from vitrine.runtime.file_writers import file_system

log = logging.getLogger(__name__)

_LOCAL_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")


class FolderWatch:
    """Lasts for one reading of a folder. Add each folder before listing it, and each file before reading it."""

    def __init__(self, root: Path, suffixes: tuple[str, ...]) -> None:
        """A write to a file that has none of the suffixes, such as a log, is no change."""
        self._suffixes = suffixes
        self._root = str(root)
        self._root_identity = _identity(self._root)  # A deployment may point a link at another folder.
        self._polled: dict[str, Stamp | None] = {}
        self._devices: dict[str, int] = {}  # of each folder that sends events
        self._is_local: dict[int, bool] = {}
        self._names: set[str] = set()
        self._has_lost_events = False
        self._changed = False
        self._events = None
        if sys.platform == "linux":
            from inotify_simple import INotify

            try:
                self._events = INotify()
            except OSError as error:
                _warn(root, error)

    def add_folder(self, path: str) -> None:
        device = os.stat(path).st_dev  # noqa: PTH116
        if self._events and self._sends_events(device):
            from inotify_simple import flags

            mask = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
            try:
                self._events.add_watch(path, mask | flags.DELETE_SELF | flags.MOVE_SELF)
                self._devices[path] = device
                return
            except (FileNotFoundError, PermissionError):
                raise
            except OSError as error:
                _warn(Path(path), error)
                self._is_local[device] = False
        self._poll(path, _stamp(path))

    def add_file(self, folder: str, path: str, status: os.stat_result) -> None:
        """A folder gets no event for a file that is written through another hard link, or is mounted by itself."""
        if status.st_nlink > 1 or self._devices.get(folder) != status.st_dev:
            self._poll(path, stamp_of(status))

    def add_path(self, path: Path) -> None:
        """A file that may be outside the tree, and need not exist. If its folder does not, only that is checked."""
        while not path.parent.exists():
            path = path.parent
        if str(path.parent) not in self._devices or path.exists():
            self._poll(str(path), _stamp(str(path)))

    def has_changed(self) -> bool:
        self._read_events()
        self._changed = (
            self._changed
            or _identity(self._root) != self._root_identity
            or any(_stamp(path) != stamp for path, stamp in self._polled.items())
        )
        return self._changed

    def is_quick(self) -> bool:
        """Whether `has_changed` is quick enough for the event loop."""
        return len(self._polled) < 100

    def may_have_missed(self, path: str) -> bool:
        """Whether the file may have been written although its stamp is the same, as within one tick of the clock."""
        self._read_events()
        return self._has_lost_events or path in self._polled or path.rpartition(os.sep)[2] in self._names

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events, self._changed, self._has_lost_events = None, True, True

    def _poll(self, path: str, stamp: Stamp | None) -> None:
        self._polled[path] = stamp
        self._changed |= stamp is not None and is_recent(stamp)  # Another write may leave the same stamp.

    def _sends_events(self, device: int) -> bool:
        if device not in self._is_local:
            self._is_local[device] = file_system(device) in _LOCAL_FILE_SYSTEMS
        return self._is_local[device]

    def _read_events(self) -> None:
        if self._events and (events := self._events.read(timeout=0)):
            from inotify_simple import flags

            for event in events:
                self._has_lost_events |= bool(event.mask & flags.Q_OVERFLOW)
                is_ignored = event.mask == flags.MODIFY and not event.name.lower().endswith(self._suffixes)
                if not is_ignored and not event.name.startswith("."):
                    self._changed = True
                    self._names.add(event.name)


def _warn(folder: Path, error: OSError) -> None:
    log.warning("%s: cannot be watched (%s), so every call checks each file. Raise fs.inotify's limits.", folder, error)


def _stamp(path: str) -> Stamp | None:
    # Most polled paths are settings files that do not exist, and `access` finds that out without an exception.
    try:
        return stamp_of(os.stat(path)) if os.access(path, os.F_OK) else None  # noqa: PTH116
    except OSError:
        return None


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - on every call's path, and Path.stat is slower
    except OSError:
        return None
    return status.st_dev, status.st_ino
