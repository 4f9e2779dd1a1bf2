import errno
import runpy
import subprocess
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

MODULE = """
from wc_lstm_hf.models.kernels import kernel

@kernel
def double(value):
    return 2 * value
"""


@pytest.fixture
def is_cached(tmp_path, monkeypatch):
    """Loads a kernel anew, as another process would, and says whether it came from the disk."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(MODULE)

    def run():
        double = runpy.run_path(str(tmp_path / "doubling.py"), run_name="__main__")["double"]
        assert double(21) == 42
        return bool(double.stats.cache_hits)

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_rebuilt(is_cached, tmp_path, suffix, kept):
    assert not is_cached() and is_cached()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert not is_cached() and is_cached()


def test_cached_kernels_run_without_the_compiler(tagger):
    tagger("王芳在杭州")
    program = "import sys, wc_lstm_hf; assert wc_lstm_hf.Tagger.from_pretrained()('王芳在杭州'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stdout.split()
    assert "numba" in modules and "numba.np.linalg" not in modules


def test_a_full_disk_is_no_obstacle(is_cached, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", fail)
    assert not is_cached() and not is_cached()
