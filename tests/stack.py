"""compose.yaml's topology as plain processes: PostgreSQL, its set-up script, two gateways, and nginx with its file."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import yaml

from tests import needs
from tests.databases import Postgres, free_port, wait_until
from tests.serving import Agent, serve, vitrine

FILES = needs.ROOT / "config" / "stack"

# What the image's own nginx.conf provides, with every path in the scratch folder.
NGINX_MAIN = """
daemon off; pid nginx.pid; worker_processes 1;
events {}
http {
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    access_log off;
    include default.conf;
}
"""


class Stack:
    """`agent` calls the demo's `shop` endpoint through the balancer at `url`. `gateways` are tests.serving Servers.

    `owner_url` may write everything. The gateways connect as the role that may only read documents.
    """

    def __init__(self, postgres, exits, config, port):
        self.postgres = postgres
        self.config = config
        self.owner_url = postgres.url("vitrine")
        self.gateway_url = postgres.url("vitrine", "gateway")
        self._exits = exits
        self._ports = [free_port(), free_port()]
        postgres.execute("CREATE DATABASE vitrine")
        psql = [postgres.programs / "psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", FILES / "roles.sql", self.owner_url]
        subprocess.run(psql, env=os.environ | {"GATEWAY_PASSWORD": "gateway"}, check=True)
        self.tokens = dict(re.findall(r"The (\w+) token.*: (\S+)", self.set_up()))
        self.gateways = [None, None]
        for index in range(2):
            self.start_gateway(index)
        self.url = exits.enter_context(balancer(self._ports, port))
        self.agent = Agent(
            exits.enter_context(httpx.Client(base_url=self.url, timeout=120)), "shop", self.tokens["agent"]
        )

    def set_up(self):
        """Runs the one-off service, and returns what it printed."""
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        environment = os.environ | self._environment(self.owner_url) | path
        return subprocess.check_output(["sh", FILES / "setup.sh"], env=environment, text=True)

    def start_gateway(self, index):
        """Also starts one again, on its port, after it has been killed."""
        gateway = serve(port=self._ports[index], env=self._environment(self.gateway_url))
        self.gateways[index] = self._exits.enter_context(gateway)

    def vitrine(self, *arguments):
        """Runs a command as the database's owner, and returns what it printed."""
        done = vitrine(*arguments, env=self._environment(self.owner_url))
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _environment(self, url):
        return {"VITRINE_CONFIG": str(self.config), "DATABASE_URL": url}


@contextmanager
def stack(*, durable=False, port=None, **settings):
    """Keywords replace settings of the stack's vitrine.yaml. `sources` must keep `shop`."""
    with TemporaryDirectory() as folder, Postgres(durable=durable) as postgres, ExitStack() as exits:
        config = Path(folder, "vitrine.yaml")
        config.write_text(yaml.safe_dump(yaml.safe_load((FILES / "vitrine.yaml").read_text()) | settings))
        yield Stack(postgres, exits, config, port)


@contextmanager
def balancer(ports, port=None):
    """nginx in front of two gateways on loopback. Gives its URL."""
    address = f"127.0.0.1:{port or free_port()}"
    values = {"LISTEN": address} | {f"GATEWAY_{n}": f"127.0.0.1:{port}" for n, port in enumerate(ports, 1)}
    template = (FILES / "nginx.conf").read_text()
    with nginx(re.sub(r"\$\{(\w+)\}", lambda match: values[match[1]], template), f"http://{address}"):
        yield f"http://{address}"


@contextmanager
def nginx(servers, url, verify=True):
    """nginx with these `server` blocks, once a gateway answers through it at `url`."""
    program = "/usr/sbin/nginx" if Path("/usr/sbin/nginx").exists() else needs.program("nginx")  # off users' PATH

    def answers():
        assert process.poll() is None, Path(folder, "error.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/healthz", verify=verify).is_success

    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # under root, its workers are another user
        Path(folder, "nginx.conf").write_text(NGINX_MAIN)
        Path(folder, "default.conf").write_text(servers)
        process = subprocess.Popen([program, "-p", folder, "-c", f"{folder}/nginx.conf", "-e", f"{folder}/error.log"])
        try:
            wait_until(answers, "nginx")
            yield
        finally:
            process.terminate()
            process.wait()
