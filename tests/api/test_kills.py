"""Stopped at any step, a replacement leaves the old, the new, or a part of one that is marked."""

import io
import itertools
import os
import shutil
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import gpubn
from gpubn.runs import to_files
from gpubn.store import manifest
from tests.helpers import contents, sprinkler


class Killed(BaseException):
    pass


@contextmanager
def stopped_at(step, error):
    """Raise at that change to the disk. After a kill, no later change takes place either."""
    steps, reached = itertools.count(), []

    def guarded(call, changes=lambda *_, **__: True):
        def maybe(*arguments, **keywords):
            # Only the main thread ever sees a Ctrl-C.
            hears = error is not KeyboardInterrupt or threading.current_thread() is main_thread
            if hears and changes(*arguments, **keywords):
                now = next(steps)
                if now == step or (now > step and error is Killed):
                    reached.append(now)
                    raise error
            return call(*arguments, **keywords)

        return maybe

    main_thread = threading.main_thread()
    with pytest.MonkeyPatch.context() as patch, suppress(Killed, KeyboardInterrupt, OSError):
        for name in ("mkdir", "rename", "replace", "rmdir", "unlink"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        patch.setattr(io, "open", guarded(io.open, lambda _, mode="r", *__, **___: "r" not in mode))
        patch.setattr(os, "fsync", lambda _: None)
        yield reached


def after_each_stop(replace, error):
    """Yield each time that `replace` has been stopped, a step later, in a new copy of "old"."""
    for step in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("old", "out")
        with stopped_at(step, error) as reached:
            replace("out")
        if not reached:
            assert step > 3
            return
        yield


def run(seed, count):
    return gpubn.sample(nodes=4, count=count, seed=seed, backend="numpy")


def sample_to(folder, seed, count, **options):
    options |= {"nodes": 4, "seed": seed, "count": count, "backend": "numpy", "overwrite": True}
    return gpubn.sample_to(folder, **options)


def pose(source, folder):
    gpubn.problems(source, folder, seed=1, backend="numpy", overwrite=True)


def pose_garden(folder, seed):
    sprinkler().redraw(seed=seed)[0].write("garden.bif", overwrite=True)
    pose("garden.bif", folder)


def simulate(folder, seed):
    gpubn.simulate_to(run(1, 1), f"{folder}/a.csv", rows=3, seed=seed, overwrite=True)


FILES = {
    "sample": (
        lambda to: sample_to(to, 1, 3, format="bif"),
        lambda to: sample_to(to, 2, 2, format="bif"),
    ),
    "export in another format": (
        lambda to: pose(run(1, 1), to),
        lambda to: gpubn.export(run(2, 2), to, format="net", overwrite=True),
    ),
    "problems": (lambda to: pose(run(1, 2), to), lambda to: pose(run(2, 1), to)),
    "a file's problem": (lambda to: pose_garden(to, 1), lambda to: pose_garden(to, 2)),
    "a problem's model": (
        lambda to: pose_garden(to, 1),
        lambda to: run(2, 1)[0].write(f"{to}/garden.uai", overwrite=True),
    ),
    "simulate": (lambda to: simulate(to, 1), lambda to: simulate(to, 2)),
}
STORES = {
    "save": lambda to: run(2, 5).save(to, overwrite=True),
    "save what cannot be drawn again": lambda to: run(2, 5)[::-1].save(to, overwrite=True),
    "sample": lambda to: sample_to(to, 2, 5),
}
ERRORS = [Killed, KeyboardInterrupt, OSError]


@pytest.fixture(autouse=True)
def small_steps(cli, monkeypatch):
    monkeypatch.setattr(manifest, "_PART_BYTES", (2**8, 2**8))
    monkeypatch.setattr(to_files, "_MOST_FILES_IN_A_TASK", 1)


def assert_tidy():
    assert {path.suffix for path in Path("out").glob(".*")} <= {".files"}


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("kind", FILES)
def test_files_are_never_mixed(kind, error):
    start, replace = FILES[kind]
    start("old")
    replace("new")
    old, new, seen = contents("old"), contents("new"), []
    for _ in after_each_stop(replace, error):
        found = contents("out")
        if notices := [name for name in found if "UNFINISHED" in name]:
            assert error is not KeyboardInterrupt
            del found[notices[0]]
            assert found.items() <= old.items() or found.items() <= new.items()
        else:
            assert found in (old, new)
            seen.append(found)
        replace("out")
        assert contents("out") == new
        assert_tidy()
    assert old in seen and new in seen


@pytest.mark.parametrize("error", ERRORS)
def test_files_in_a_new_folder_are_kept_and_marked(error):
    def write(folder):
        sample_to(folder, 1, 3, format="bif")

    Path("old").mkdir()
    write("new")
    new, sizes = contents("new"), set()
    for _ in after_each_stop(write, error):
        found = contents("out")
        if found.pop("gpubn-UNFINISHED.txt", None):
            assert found.items() <= new.items()
        else:
            assert found in ({}, new)
        sizes.add(len(found))
        sample_to("out", 2, 1, format="dot")
        assert list(contents("out")) == ["network000000.dot"]
    assert sizes == {0, 1, 2, 3}


def stored(folder):
    return gpubn.load(folder)[:].probabilities.tolist()


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("kind", STORES)
def test_one_store_always_survives(kind, error):
    run(1, 7).save("old")
    STORES[kind]("new")
    old, new, seen = stored("old"), stored("new"), []
    for _ in after_each_stop(STORES[kind], error):
        if (report := gpubn.info("out"))["complete"]:
            seen.append(expected := stored("out"))
            assert expected in (old, new)
        else:
            assert error is not KeyboardInterrupt or kind == "sample"
            assert "--resume" in str(report)
            with pytest.raises(ValueError, match=r"unfinished.*--resume"):
                gpubn.load("out")
            expected = new
        gpubn.sample_to("out", resume=True, backend="numpy")
        assert stored("out") == expected
        assert_tidy()
    assert old in seen and new in seen


def test_a_replacement_that_was_cut_short_can_itself_be_replaced():
    run(1, 7).save("old")
    third = run(3, 2)
    for _ in after_each_stop(STORES["save"], Killed):
        third.save("out", overwrite=True)
        assert stored("out") == third.to_numpy().probabilities.tolist()
        assert len(list(Path("out/parts").iterdir())) == gpubn.info("out")["parts"]
