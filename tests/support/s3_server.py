"""A real MinIO on loopback, which a test can take away and bring back."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import boto3
import pytest

ACCESS_KEY = "test-access"
SECRET_KEY = "test-secret-of-the-store"


def find_minio():
    tools = Path(os.environ.get("CLUSTER_TOOLS", "/tmp/test-cluster-tools"))
    if binary := shutil.which("minio", path=tools / "bin") or shutil.which("minio"):
        return binary
    reason = f"minio is neither in {tools / 'bin'} nor on PATH"
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


def client_environment(endpoint):
    """Points boto3 at `endpoint`, and keeps it from this machine's own AWS set-up."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }


class S3Server:
    """`with S3Server(folder) as server` serves an empty `server.bucket` to `server.environment`."""

    bucket = "plasticity"

    def __init__(self, folder):
        self._binary = find_minio()
        self._folder = Path(folder)
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.environment = client_environment(self.endpoint)

    def __enter__(self):
        try:
            self.start()
            self.client().create_bucket(Bucket=self.bucket)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def location(self, prefix="runs"):
        return f"s3://{self.bucket}/{prefix}"

    def client(self):
        session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1")
        return session.client("s3", endpoint_url=self.endpoint)

    def start(self):
        """Returns once it serves. After `stop`, the port and the data are the same."""
        self._folder.mkdir(parents=True, exist_ok=True)
        log = self._folder / "minio.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [self._binary, "server", self._folder / "data", "--address", f"127.0.0.1:{self.port}"],
                env={
                    "HOME": str(self._folder),
                    "MINIO_ROOT_USER": ACCESS_KEY,
                    "MINIO_ROOT_PASSWORD": SECRET_KEY,
                    "MINIO_UPDATE": "off",
                    "MINIO_CALLHOME_ENABLE": "off",
                    "MINIO_BROWSER": "off",
                    "MINIO_CI_CD": "on",  # Keeps it from reserving gigabytes of buffers.
                },
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + 300
        while not self._ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"MinIO did not start:\n{log.read_text()}")
            time.sleep(0.05)

    def stop(self):
        """As abrupt as an outage."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _ready(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=5)
        try:
            with suppress(OSError):
                connection.request("GET", "/minio/health/cluster")
                return connection.getresponse().status == 200
            return False
        finally:
            connection.close()


def point_at(monkeypatch, endpoint):
    for name, value in client_environment(endpoint).items():
        monkeypatch.setenv(name, value)
