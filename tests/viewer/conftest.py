import base64
import json
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

import imgsvd
from imgsvd.viewer.builder import module_text

HANG_SECONDS = 120


class JavaScript:
    """The joined decoder, in Node. A refusal becomes an `imgsvd.Error`, and any other exception fails the test."""

    def __init__(self, process):
        self.process = process

    def call(self, call, data, **options):
        request = {"call": call, "data": base64.b64encode(data).decode(), "options": options}
        watchdog = threading.Timer(HANG_SECONDS, self.process.kill)
        watchdog.start()
        try:
            print(json.dumps(request), file=self.process.stdin, flush=True)
            line = self.process.stdout.readline()
        finally:
            watchdog.cancel()
        assert line, "the decoder hung or crashed"
        answer = json.loads(
            line, object_hook=lambda item: base64.b64decode(item["base64"]) if "base64" in item else item
        )
        assert "fault" not in answer, answer["fault"]
        if "refused" in answer:
            raise imgsvd.Error(answer["refused"])
        return answer["result"]

    def decode(self, data, **options):
        """Frames × height × width × channels."""
        result = self.call("decode", data, **options)
        shape = [result[side] for side in ("frames", "height", "width", "channels")]
        held_as = "float32" if result["type"] == "float16" else result["type"]
        return np.frombuffer(result["pixels"], held_as).astype(result["type"]).reshape(shape)


@pytest.fixture(scope="session")
def javascript(program, tmp_path_factory):
    module = tmp_path_factory.mktemp("decoder") / "imgsvd.mjs"
    module.write_text(module_text(), encoding="utf-8")
    command = [program("node"), Path(__file__).with_name("serve.js"), module.as_uri()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield JavaScript(process)
