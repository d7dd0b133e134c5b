"""Moto as it ships, for tools that deploy."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def plain_moto(folder):
    """In a process of its own, because the sandbox changes moto in this one."""
    log = folder / "log"
    command = [sys.executable, "-m", "moto.server", "--host=127.0.0.1", "--port=0"]
    no_docker = os.environ | {"DOCKER_HOST": "tcp://127.0.0.1:9"}
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=no_docker, stdout=output, stderr=output) as server,
    ):
        try:
            while not (started := re.search(r"http://127.0.0.1:(\d+)\s", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            # moto finds an uploaded template only under this host name.
            yield f"http://localhost:{started[1]}"
        finally:
            server.terminate()
