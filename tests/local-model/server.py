"""A llama-server on a free loopback port."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

HOST = "127.0.0.1"
LOADING_SECONDS = 300


def properties(port: int) -> dict | None:
    """What the server says of itself, once it has loaded the model."""
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
            connection.request("GET", "/props")
            reply = connection.getresponse()
            return json.load(reply) if reply.status == 200 else None
    except OSError:
        return None


@contextmanager
def serving(model: Path, threads: int, seed: int, env: dict[str, str], log: Path) -> Iterator[tuple[str, dict]]:
    """Gives the server's base URL and its properties."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command = ["nice", "-n", "19", "llama-server", "--model", str(model), "--host", HOST, "--port", str(port)]
    command += ["--threads", str(threads), "--seed", str(seed), "--ctx-size", "8192", "--parallel", "1", "--jinja"]
    # The maths library has a thread pool of its own.
    env = env | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + LOADING_SECONDS
            while not (said := properties(port)):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"llama-server did not start. See {log}.")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}/v1", said
        finally:
            server.kill()
