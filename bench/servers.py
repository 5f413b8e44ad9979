"""PostgreSQL and SeaweedFS on loopback, in a folder of the caller's, with throwaway keys."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

NOBODY = 65534
KEY = "bench"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int) -> None:
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(f"nothing listens on port {port}")


@contextmanager
def running(argv: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def postgres() -> Iterator[dict[str, str]]:
    """Yields the variable that points a host at it. PostgreSQL refuses to run as root."""
    programs, port = max(Path("/usr/lib/postgresql").iterdir()) / "bin", free_port()
    with tempfile.TemporaryDirectory() as folder:
        user = NOBODY if os.geteuid() == 0 else None
        os.chown(folder, user or -1, -1)
        options: dict[str, Any] = {"user": user, "cwd": folder, "env": {"PGDATA": f"{folder}/data"}}
        initdb = [f"{programs}/initdb", "--auth=trust", "--username=bench", "--encoding=UTF8"]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        server = [f"{programs}/postgres", "-h", "127.0.0.1", "-k", "", "-p", str(port)]
        with running(server, stderr=subprocess.DEVNULL, **options):
            while subprocess.run(
                [programs / "pg_isready", "-qh", "127.0.0.1", "-p", str(port)], check=False
            ).returncode:
                time.sleep(0.1)
            yield {"LONGHOUSE_DATABASE": f"postgres://bench@127.0.0.1:{port}/postgres"}


@contextmanager
def seaweed() -> Iterator[dict[str, str]]:
    """Yields the variables that point a host at it. `lab/install-servers` installs it."""
    weed = Path(
        os.environ.get("TEST_SERVERS", f"{tempfile.gettempdir()}/test-servers"),
        "seaweedfs/bin/weed",
    )
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    }
    flags = [
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-volume.max=32",
    ]
    flags += [
        "-master.volumeSizeLimitMB=64",
        "-s3",
        "-s3.ip.bind=127.0.0.1",
        "-s3.port.iceberg=0",
        "-s3.config=s3.json",
    ]
    flags += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    identity = {
        "name": KEY,
        "credentials": [{"accessKey": KEY, "secretKey": KEY}],
        "actions": ["Admin"],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        argv = [str(weed), "server", *flags, *(f"-{name}={port}" for name, port in ports.items())]
        with running(argv, cwd=folder, env={"HOME": folder}, stderr=subprocess.DEVNULL) as process:
            wait_for_port(ports["s3.port"])
            yield {
                "LONGHOUSE_BLOBS": "s3://evidence/archive",
                "LONGHOUSE_S3_ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}",
                "LONGHOUSE_S3_ACCESS_KEY_ID": KEY,
                "LONGHOUSE_S3_SECRET_ACCESS_KEY": KEY,
            }
            # It takes many seconds to stop in good order, and its data is thrown away.
            process.kill()
