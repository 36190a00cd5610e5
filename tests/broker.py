"""A throw-away RabbitMQ node on loopback, and the system at the other end of its queues."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

from tests.processes import eventually

os.environ.pop(
    "DEDUPE_BROKER_URL", None
)  # In a developer's shell it names real queues, which a test's node would empty.
os.environ["STOMP_SKIP_HOSTNAME_SCAN"] = "1"

import stomp

SERVER = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
LARGEST_MESSAGE = 4 << 20
CONFIGURATION = """
listeners.tcp = none
stomp.listeners.tcp.1 = 127.0.0.1:{port}
stomp.listeners.ssl.1 = 127.0.0.1:{tls_port}
ssl_options.certfile = {folder}/certificate.pem
ssl_options.keyfile = {folder}/key.pem
default_user = sluice
default_pass = {password}
max_message_size = {largest}
"""


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


class Rabbit:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.password = f"p@ss/{secrets.token_hex(8)}"
        self.port, self.tls_port, self.epmd_port, distribution_port = free_ports(4)
        self.certificate = folder / "certificate.pem"
        self.environment = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self.epmd_port),
            "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none",
            "RABBITMQ_NODENAME": "sluice@localhost",
            "RABBITMQ_DIST_PORT": str(distribution_port),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "none"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "none.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
        }

    def create(self):
        (self.folder / "plugins").write_text("[rabbitmq_stomp].")
        (self.folder / "rabbitmq.conf").write_text(CONFIGURATION.format(**vars(self), largest=LARGEST_MESSAGE))
        if os.getuid() == 0:
            shutil.chown(self.folder, "nobody")
        request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=broker"
        assert self._spawn("openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1").wait() == 0
        self.processes["epmd"] = self._spawn("epmd", "-port", str(self.epmd_port))
        eventually(lambda: answers(self.epmd_port))

    def _spawn(self, *command):
        nobody = pwd.getpwnam("nobody")
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}
        with (self.folder / "output").open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return psutil.Popen(command, cwd=self.folder, env=self.environment, **streams, **user)

    def start(self):
        server = self.processes["server"] = self._spawn(SERVER)
        eventually(lambda: server.poll() is not None or (answers(self.port) and answers(self.tls_port)))
        assert server.poll() is None, (self.folder / "output").read_text()

    def stop(self):
        self.processes["server"].terminate()
        self.processes.pop("server").wait(60)

    def end(self):
        for process in self.processes.values():
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
            process.wait()

    def url(self, tls=False, host="127.0.0.1"):
        scheme, port = ("stomp+ssl", self.tls_port) if tls else ("stomp", self.port)
        return f"{scheme}://sluice:{quote(self.password, safe='')}@{host}:{port}"


class Sender(stomp.ConnectionListener):
    """The other system, with a pair of queues of its own. `replies` are the frames that have come back."""

    def __init__(self, rabbit):
        self.rabbit, self.replies, self.receipts = rabbit, [], set()
        self.request_queue, self.reply_queue = (f"/queue/{uuid.uuid4().hex}" for _ in range(2))
        self.environment = {
            "DEDUPE_BROKER_URL": rabbit.url(),
            "DEDUPE_REQUEST_QUEUE": self.request_queue,
            "DEDUPE_REPLY_QUEUE": self.reply_queue,
        }
        self.connect()

    def connect(self):
        self.connection = stomp.Connection12([("127.0.0.1", self.rabbit.port)], vhost="/", auto_decode=False)
        self.connection.set_listener("sender", self)
        self.connection.connect("sluice", self.rabbit.password, wait=True)
        self.connection.subscribe(self.reply_queue, "replies")

    def send(self, *bodies, **headers):
        for body in bodies:
            receipt = uuid.uuid4().hex
            self.connection.send(self.request_queue, body, headers=headers, persistent="true", receipt=receipt)
        eventually(lambda: receipt in self.receipts)

    def distinct_replies(self, count):
        """Waits for that many, leaving out further copies of any."""

        def distinct():
            return list({reply.headers["sluice-id"]: reply for reply in list(self.replies)}.values())

        eventually(lambda: len(distinct()) >= count)
        return distinct()

    def on_receipt(self, frame):
        self.receipts.add(frame.headers["receipt-id"])

    def on_message(self, frame):
        self.replies.append(frame)


@pytest.fixture(scope="session")
def rabbit():
    if not SERVER.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("RabbitMQ is not installed. On Debian: sudo apt-get install rabbitmq-server")
    with tempfile.TemporaryDirectory(prefix="sluice-rabbit-", dir="/tmp") as folder:  # Where nobody can reach it.
        node = Rabbit(Path(folder))
        try:
            node.create()
            node.start()
            yield node
        finally:
            node.end()


@pytest.fixture
def sender(rabbit, commands):
    """The test's commands get its queues in their environment."""
    other = Sender(rabbit)
    commands.environment |= other.environment
    yield other
    other.connection.disconnect()
