"""Registration, in fresh processes."""

import subprocess
import sys

import pytest

BESIDE_AN_UNSUPPORTED_VERSION = """
import {}
for name in "WCLSTMTokenizer", "WCLSTMModel", "PPChunkerConfig":
    try:
        getattr(wc_lstm_hf, name)
    except ImportError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("version", "imports"),
    [("4.57.1", "wc_lstm_hf, transformers"), ("5.3.0", "transformers, wc_lstm_hf"), ("6.0.0.dev0", "wc_lstm_hf")],
)
def test_an_unsupported_transformers_still_imports_and_our_classes_say_what_they_need(tmp_path, version, imports):
    (tmp_path / "transformers.py").write_text(f"__version__ = {version!r}")
    (tmp_path / f"transformers-{version}.dist-info").mkdir()
    (tmp_path / f"transformers-{version}.dist-info" / "METADATA").write_text(f"Name: transformers\nVersion: {version}")
    command = [sys.executable, "-c", BESIDE_AN_UNSUPPORTED_VERSION.format(imports)]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert output.count(f"need transformers>=5.4,<6, not {version}") == 3


def test_registration_when_a_module_of_the_models_is_imported_first():
    script = (
        "import wc_lstm_hf.models.encoders, transformers; print(type(transformers.AutoConfig.for_model('wc-lstm')))"
    )
    assert "WCLSTMConfig" in subprocess.check_output([sys.executable, "-c", script], text=True)
