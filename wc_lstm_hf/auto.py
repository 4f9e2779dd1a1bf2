"""Registration with the Auto classes, whichever of this package and transformers is imported first.

Beside a transformers that is too old or too new nothing is registered, and only importing a model says why.
"""

import pkgutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from wrapt import register_post_import_hook

OLDEST, FIRST_UNSUPPORTED = (5, 4), (6, 0)  # as in setup.cfg
MODELS = f"{__package__}.models"
NEED_TRANSFORMERS = tuple(f"{MODELS}.{kind}_" for kind in ("configuration", "modeling", "tokenization"))


def _transformers_version() -> str:
    from importlib.metadata import version

    return getattr(sys.modules.get("transformers"), "__version__", None) or version("transformers")


def _is_supported(version: str) -> bool:
    return OLDEST <= tuple(map(int, version.split(".")[:2])) < FIRST_UNSUPPORTED


class _VersionCheck:
    """A finder that finds nothing. It speaks before a model's own imports fail on some missing name."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name.startswith(NEED_TRANSFORMERS) and not _is_supported(version := _transformers_version()):
            wanted = f"transformers>={OLDEST[0]}.{OLDEST[1]},<{FIRST_UNSUPPORTED[0]}"
            raise ImportError(f"The models of wc_lstm_hf need {wanted}, not {version}: pip install '{wanted}'")


def _register(_: ModuleType) -> None:
    if not sys.modules.get("transformers") or not _is_supported(_transformers_version()):
        return
    try:
        from .models.configuration_wc_lstm import WCLSTMConfig
        from .models.modeling_pp_chunker import PPChunkerConfig, PPChunkerForTokenClassification
        from .models.modeling_wc_lstm import WCLSTMForTokenClassification, WCLSTMModel
        from .models.tokenization_pp_chunker import PPChunkerTokenizer
        from .models.tokenization_wc_lstm import WCLSTMTokenizer
    except ImportError as error:
        if (error.name or "").startswith(MODELS):
            return  # it is half imported, having led to this call; its own hook calls again
        raise
    from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification, AutoTokenizer

    families: list[tuple[Any, Any, Any]] = [
        (WCLSTMConfig, WCLSTMTokenizer, WCLSTMForTokenClassification),
        (PPChunkerConfig, PPChunkerTokenizer, PPChunkerForTokenClassification),
    ]
    for config, tokenizer, classifier in families:
        AutoConfig.register(config.model_type, config, exist_ok=True)
        AutoTokenizer.register(config, tokenizer, exist_ok=True)
        AutoModelForTokenClassification.register(config, classifier, exist_ok=True)
    AutoModel.register(WCLSTMConfig, WCLSTMModel, exist_ok=True)  # the chunker has no encoder


def register_when_imported() -> None:
    sys.meta_path.insert(0, _VersionCheck)
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "models")]):
        register_post_import_hook(_register, f"{MODELS}.{module.name}")
    register_post_import_hook(_register, "transformers")
