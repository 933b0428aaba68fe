import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_a_wheel_carries_the_kernels(tmp_path):
    builders = pytest.importorskip("hatchling.builders.wheel")
    [wheel] = builders.WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path)
    program = (
        "from gpubn.backends.cuda import sources\n"
        "assert 'draw_tables' in sources.source('tables/tables.cu'); print(sources.KERNELS)"
    )
    found = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert Path(found.strip()) == tmp_path.resolve() / "gpubn" / "kernels"
