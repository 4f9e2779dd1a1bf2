import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # workers that each take every core spend their time spinning
settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests' ONNX engines out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WC_LSTM_CACHE", str(tmp_path_factory.getbasetemp() / "engines"))
        yield


@pytest.fixture(scope="session")
def toy_data():
    return Path(__file__).parents[1] / "examples" / "data"


@pytest.fixture(scope="session")
def tagger(private_cache):
    """The bundled tagger. Tests that change one make their own."""
    from wc_lstm_hf import Tagger

    return Tagger.from_pretrained()
