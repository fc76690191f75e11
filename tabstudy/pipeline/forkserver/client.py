"""The client, in the process that DVC starts: pass the stage to the server, and exit as it does.

Every stage pays for this module's imports, so it keeps to a few quick ones.
"""

import ctypes
import hashlib
import json
import os
import signal
import socket
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress

ENABLE_VARIABLE = "TABSTUDY_HELPER"
STAGE_STARTED = b"+"
_PIDFD_OPEN_SYSCALL = 434
_SERVER_MODULE = "tabstudy.pipeline.forkserver.server"
_LIBRARY_DIRECTORY = __file__.rsplit("/", 3)[0]


def is_per_stage_variable(name: str) -> bool:
    """Return whether DVC or a stage's shell sets an environment variable. No import reads those."""
    return name.startswith("DVC_") or name in ("PWD", "OLDPWD", "SHLVL", "_")


def is_dvc_stage() -> bool:
    return "DVC_STAGE" in os.environ


def delegate_to_fork_server(arguments: Sequence[str]) -> None:
    """Have the server run this stage, and exit with its status. Return if there is no server."""
    if not _is_enabled():
        return
    request = {"arguments": list(arguments), "environment": dict(os.environ)}
    try:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(_ensure_server())
        if not is_same_user(connection):
            return
        socket.send_fds(connection, [b"\n"], [0, 1, 2])
        connection.sendall(json.dumps(request).encode() + b"\n")
        restore_default_interrupt()
        if connection.recv(1) != STAGE_STARTED:
            return
    except OSError:
        return
    _exit_with_status(int(connection.recv(16) or -signal.SIGKILL))


def start_server() -> None:
    """Start the server before the first stage needs it. Call this in a child of `dvc`."""
    if _is_enabled():
        with suppress(OSError):  # the stages then run without one
            _ensure_server()


def restore_default_interrupt() -> None:
    """Let Ctrl-C end this process at once, unless it was started with SIGINT ignored."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def is_same_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    _, user_id, _ = struct.unpack("iII", credentials)
    return bool(user_id == os.geteuid())


def open_pidfd(pid: int) -> int:
    """Return a descriptor that is readable once the process has ended.

    This is `os.pidfd_open`, which conda-forge's build of Python lacks.
    """
    descriptor = ctypes.CDLL(None, use_errno=True).syscall(_PIDFD_OPEN_SYSCALL, pid, 0)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "pidfd_open")
    return descriptor


def _is_enabled() -> bool:
    """Only Linux can fork safely once the numerical libraries are loaded."""
    return os.environ.get(ENABLE_VARIABLE) != "off" and sys.platform == "linux"


def _exit_with_status(status: int) -> None:
    """Exit as another process did, so that DVC sees the same. A negative status is a signal."""
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _ensure_server() -> str:
    """Start the server of this `dvc` command unless it is running, and return its address.

    The socket is abstract, so no file is left behind. Its address is a digest of all that an import
    depends on, so an edit to the code or an upgrade of a library starts a new server.
    """
    dvc_pid = _find_dvc_pid()
    environment = sorted(item for item in os.environ.items() if not is_per_stage_variable(item[0]))
    identity = [os.geteuid(), dvc_pid, sys.executable, sys.path, environment, _get_change_times()]
    address = "\0tabstudy-" + hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:
            return address  # in use, so the server is running
        listener.listen()
        descriptors = [listener.fileno(), open_pidfd(dvc_pid)]
        for descriptor in descriptors:
            os.set_inheritable(descriptor, True)
        command = [sys.executable, "-m", _SERVER_MODULE, *map(str, descriptors)]
        # The server must not hold DVC's output open, or its reader would wait for the server.
        actions = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=actions)
        os.close(descriptors[1])
    return address


def _find_dvc_pid() -> int:
    """Return the PID of the `dvc` command. Some shells remain between it and the stage."""
    parent_pid = os.getppid()
    with open(f"/proc/{parent_pid}/cmdline", "rb") as file:  # noqa: PTH123
        is_shell = b"\0-c\0python -m stages " in file.read()
    if not is_shell:
        return parent_pid
    with open(f"/proc/{parent_pid}/stat", "rb") as file:  # noqa: PTH123
        return int(file.read().rpartition(b")")[2].split()[1])


def _get_change_times() -> list[object]:
    """Return when each module of ours or the user's, and each site-packages, last changed."""
    watched_paths = [directory for directory in sys.path if directory.endswith("-packages")]
    for package in (_LIBRARY_DIRECTORY, "stages", "custom"):
        for directory, _, names in os.walk(package):
            watched_paths += [f"{directory}/{name}" for name in names if name.endswith(".py")]
    return [(path, os.stat(path).st_ctime_ns) for path in sorted(watched_paths)]  # noqa: PTH116
