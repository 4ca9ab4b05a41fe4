"""A real S3-compatible server, which checks signatures. Only its S3 ports listen on another address than loopback."""

import contextlib
import json
import socket
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import quote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from e2e.launcher import install
from e2e.launcher.programs import environment, wait_for

BUCKET, PUBLIC = "tasks", "public"
READER = {"AWS_ACCESS_KEY_ID": "reader", "AWS_SECRET_ACCESS_KEY": "reader-key-4711"}
_WRITER = ("writer", "writer-key-4711")
_IDENTITIES = [
    {"name": "writer", "credentials": [_WRITER], "actions": ["Admin", "Read", "Write", "List"]},
    {"name": "reader", "credentials": [READER.values()], "actions": [f"Read:{BUCKET}", f"List:{BUCKET}"]},
    {"name": "anonymous", "credentials": [], "actions": [f"Read:{PUBLIC}", f"List:{PUBLIC}"]},
]


class Store:
    def __init__(self, url):
        self.url = url

    def put(self, path, data=b""):
        """Make a bucket, or write an object to one."""
        request = AWSRequest("PUT", f"{self.url}/{quote(path)}", {"Content-Type": "application/octet-stream"}, data)
        S3SigV4Auth(Credentials(*_WRITER), "s3", "us-east-1").add_auth(request)
        sent = urllib.request.Request(request.url, data, dict(request.headers), method="PUT")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sent, timeout=60).close()

    def took(self, path, data=b""):
        try:
            self.put(path, data)
        except urllib.error.HTTPError as error:
            error.close()
            return error.code == 409
        except OSError:
            return False
        return True


@contextlib.contextmanager
def serving(folder, host="127.0.0.1"):
    install.seaweedfs()
    identities = [
        each | {"credentials": [{"accessKey": name, "secretKey": key} for name, key in each["credentials"]]}
        for each in _IDENTITIES
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    with contextlib.ExitStack() as free:
        ports = {
            f"{part}.port{kind}": free.enter_context(socket.create_server((address, 0))).getsockname()[1]
            for part, address in (dict.fromkeys(("master", "volume", "filer"), "127.0.0.1") | {"s3": host}).items()
            for kind in ("", ".grpc")
        }
    options = ports | {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.raftHashicorp": "true",
        "master.electionTimeout": "200ms",
        "master.heartbeatInterval": "100ms",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.ip.bind": host,
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = ["weed", "-logtostderr", "server", *(f"-{name}={value}" for name, value in options.items())]
    # It would take keys from AWS's variables.
    env = {"PATH": environment()["PATH"], "HOME": str(folder)}
    store = Store(f"http://{host}:{ports['s3.port']}")
    with (
        (folder / "weed.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as server,
    ):
        try:
            for path in (BUCKET, PUBLIC, f"{BUCKET}/ready"):
                wait_for(
                    "seaweedfs", lambda path=path: server.poll() is not None or store.took(path, b"1" * ("/" in path))
                )
            assert server.poll() is None, (folder / "weed.log").read_text()
            yield store
        finally:
            server.kill()
            for part in ("master", "volume", "filer", "s3"):
                # No option moves these sockets.
                Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)
