"""Registration with the Auto classes, whichever of this package and transformers is imported first."""

import pkgutil
from pathlib import Path
from types import ModuleType
from typing import Any

from wrapt import register_post_import_hook

# The modules that import transformers.
MODEL_MODULES = [
    f"{__package__}.models.{module.name}"
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "models")])
    if module.name.startswith(("configuration_", "modeling_", "tokenization_"))
]


def _register(_: ModuleType) -> None:
    try:
        from .models.configuration_wc_lstm import WCLSTMConfig
        from .models.modeling_pp_chunker import PPChunkerConfig, PPChunkerForTokenClassification
        from .models.modeling_wc_lstm import WCLSTMForTokenClassification, WCLSTMModel
        from .models.tokenization_pp_chunker import PPChunkerTokenizer
        from .models.tokenization_wc_lstm import WCLSTMTokenizer
    except ImportError as error:
        if error.name in MODEL_MODULES:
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
    for name in [*MODEL_MODULES, "transformers"]:
        register_post_import_hook(_register, name)
