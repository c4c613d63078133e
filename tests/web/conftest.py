"""Debian's own WebKit and Firefox, driven by the protocols that they ship with. Playwright needs builds of its own."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

import pytest

PATIENCE = 120  # seconds
FIREFOX_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}  # any free port, and no calls home


def when_ready(attempt):
    """Try until there is neither an OSError nor an empty answer."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(OSError):
            if answer := attempt():
                return answer
        time.sleep(0.1)
    raise TimeoutError("the browser gave no answer")


class Driver:
    """`send(path, name, body)` takes a WebDriver command, by its path over HTTP and by its name in Marionette."""

    def __init__(self, send):
        self.send = send

    def open(self, path):
        self.send("url", "Navigate", {"url": path.as_uri()})
        self.wait_for("document.querySelector('body.ready, #failure:not([hidden])') !== null")
        assert self.evaluate("document.body.classList.contains('ready')")

    def evaluate(self, expression):
        return self.send("execute/sync", "ExecuteScript", {"script": f"return {expression}", "args": []})

    def wait_for(self, expression):
        return when_ready(lambda: self.evaluate(expression))

    def press(self, *keys):
        """Each key goes down in turn, and then they all come up."""
        actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp") for key in keys]
        self.send("actions", "PerformActions", {"actions": [{"type": "key", "id": "keyboard", "actions": actions}]})


@contextmanager
def running(*command, **options):
    with subprocess.Popen(
        command, **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def start_webkit(program, stack, home):
    driver, xvfb = program("WebKitWebDriver"), program("Xvfb")
    screen = stack.enter_context(running(xvfb, "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE))
    environment = {**os.environ, "HOME": str(home), "DISPLAY": f":{int(screen.stdout.readline())}"}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    stack.enter_context(running(driver, f"--port={port}", env=environment))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def request(path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        asked = urllib.request.Request(f"http://127.0.0.1:{port}/{path}", data, method=method)
        with opener.open(asked, timeout=PATIENCE) as answer:
            return json.load(answer)["value"]

    when_ready(lambda: request("status"))
    session = "session/" + request("session", {"capabilities": {}})["sessionId"]
    stack.callback(request, session, method="DELETE")
    return Driver(lambda path, _, body: request(f"{session}/{path}", body))


def start_firefox(program, stack, home):
    firefox = program("firefox", "firefox-esr")
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in FIREFOX_PREFERENCES.items()]
    (home / "user.js").write_text("".join(lines))
    environment = {**os.environ, "HOME": str(home)}
    stack.enter_context(running(firefox, "--headless", "--marionette", "--profile", home, env=environment))
    port = int(when_ready((home / "MarionetteActivePort").read_text))
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))
    incoming = stack.enter_context(connection.makefile("rb"))

    def receive():
        """Each message is its length, a colon, and JSON."""
        length = b""
        while (digit := incoming.read(1)).isdigit():
            length += digit
        return json.loads(incoming.read(int(length)))

    def send(_, name, body):
        message = json.dumps([0, 0, f"WebDriver:{name}", body]).encode()
        connection.sendall(b"%d:%s" % (len(message), message))
        *_, error, result = receive()
        assert error is None, error
        return result.get("value")

    receive()  # a greeting
    send(None, "NewSession", {})
    return Driver(send)


@pytest.fixture(scope="module", params=[start_webkit, start_firefox], ids=["webkit", "firefox"])
def other_browser(request, program, tmp_path_factory):
    with ExitStack() as stack:
        yield request.param(program, stack, tmp_path_factory.mktemp("home"))
