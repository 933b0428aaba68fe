"""Running gpubn as a process of its own, with something done to it on the way."""

import subprocess
import sys
from pathlib import Path

import gpubn
from tests.helpers import assert_same

SMALL_PARTS = "from gpubn.store import manifest; manifest._PART_BYTES = (2**16, 2**16)\n"


def command(line, *more, prelude=""):
    program = f"{prelude}\nfrom gpubn.cli import main\nmain(prog_name='gpubn')"
    return [sys.executable, "-B", "-c", program, *line.split(), *map(str, more)]


def run_process(line, *more, prelude="", code=0, **options):
    result = subprocess.run(
        command(line, *more, prelude=prelude),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=120,
        **options,
    )
    assert result.returncode == code, result.stderr
    return result


def signal_before(event, number, name):
    """Code that makes a process signal itself just before its nth such step on the disk."""
    return f"""
import itertools, os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def hook(event, arguments, steps=itertools.count(1)):
    if event == {event!r} and "__pycache__" not in str(arguments) and next(steps) == {number}:
        os.kill(os.getpid(), signal.{name})
sys.addaudithook(hook)
"""


def assert_one_line(result, *words):
    [line] = result.stderr.splitlines()
    assert all(word in line for word in words), line


def assert_holds(folder, **options):
    """The store is whole and tidy, and has the networks that one unbroken run draws."""
    assert_same(gpubn.load(folder)[:], gpubn.sample(**options, backend="numpy"))
    assert {path.name for path in Path(folder).iterdir()} <= {".gpubn.lock", "gpubn.json", "parts"}


def flip_a_bit(path):
    contents = bytearray(Path(path).read_bytes())
    contents[len(contents) // 2] ^= 1
    Path(path).write_bytes(contents)
