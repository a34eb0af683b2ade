"""The first program in a sandbox that has no network. Runs as a script, on the standard library alone.

It listens on loopback ports, hands those sockets to us outside, and becomes the command: FD PORTS BYTES COMMAND...
"""

import os
import resource
import signal
import socket
import sys

if __name__ == "__main__":
    outside, ports, largest_file, *command = sys.argv[1:]
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split()]
    with socket.socket(fileno=int(outside)) as channel:
        socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(largest_file),) * 2)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(command[0], command)
