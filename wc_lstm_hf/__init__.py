"""Chinese named-entity recognition and prepositional-phrase chunking for Hugging Face.

Importing this package registers its models with the Auto classes. It imports neither torch nor transformers, so that
`Tagger` and the command line start quickly: registration waits for transformers, and each name for its first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .auto import register_when_imported
from .pretrained import pretrained_path

if TYPE_CHECKING:
    from .corpora.arrow_datasets import result_features as result_features
    from .corpora.loading import load_corpus as load_corpus
    from .models.configuration_wc_lstm import WCLSTMConfig as WCLSTMConfig
    from .models.modeling_pp_chunker import PPChunkerConfig as PPChunkerConfig
    from .models.modeling_pp_chunker import PPChunkerForTokenClassification as PPChunkerForTokenClassification
    from .models.modeling_wc_lstm import WCLSTMForTokenClassification as WCLSTMForTokenClassification
    from .models.modeling_wc_lstm import WCLSTMModel as WCLSTMModel
    from .models.tokenization_pp_chunker import PPChunkerTokenizer as PPChunkerTokenizer
    from .models.tokenization_wc_lstm import WCLSTMTokenizer as WCLSTMTokenizer
    from .tagging.rules.dictionary import Dictionary as Dictionary
    from .tagging.tagger import Tagger as Tagger
    from .training.building import build_model as build_model
    from .training.encoding import encode_dataset as encode_dataset
    from .training.evaluation import evaluate_tagger as evaluate_tagger
    from .training.train import train as train

_MODULES = {
    "WCLSTMConfig": "models.configuration_wc_lstm",
    "WCLSTMTokenizer": "models.tokenization_wc_lstm",
    "WCLSTMModel": "models.modeling_wc_lstm",
    "WCLSTMForTokenClassification": "models.modeling_wc_lstm",
    "PPChunkerConfig": "models.modeling_pp_chunker",
    "PPChunkerTokenizer": "models.tokenization_pp_chunker",
    "PPChunkerForTokenClassification": "models.modeling_pp_chunker",
    "load_corpus": "corpora.loading",
    "result_features": "corpora.arrow_datasets",
    "Tagger": "tagging.tagger",
    "Dictionary": "tagging.rules.dictionary",
    "build_model": "training.building",
    "encode_dataset": "training.encoding",
    "train": "training.train",
    "evaluate_tagger": "training.evaluation",
}
__all__ = ["pretrained_path", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


register_when_imported()
