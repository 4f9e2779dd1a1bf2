"""The configuration of WC-LSTM."""

from typing import TYPE_CHECKING, Any

from .checkpoint_format import STRATEGIES
from .modeling_crf import CRFConfig

if TYPE_CHECKING:  # as remote code in a folder, transformers 5.4 loads only the modules that are named here
    from .crf import CRF  # noqa: F401
    from .crf_kernels import viterbi  # noqa: F401
    from .kernels import kernel  # noqa: F401
    from .schemes import Span  # noqa: F401
    from .states import States  # noqa: F401


class WCLSTMConfig(CRFConfig):
    """The defaults are the paper's for its small corpora. `tokenizer.config_fields()` gives the first three.

    Args:
        char_vocab_size: Rows of the character embeddings.
        word_vocab_size: Rows of the word embeddings.
        variant_rows: The rows of the input ids from `char_vocab_size` on, which are characters that fold to another.
            Separated by spaces, as thousands of list items would bury the rest of config.json.
        strategy: How the words at a character become one vector. "joined" sets the two shortest and the longest side
            by side, and "none" is the character-only baseline.
        both_word_ends: Show each direction the words that start at a character as well as those that end there.
        quantized_words: The word vectors are a table of bytes. If they are not frozen, they are widened to floats.
        projection_size: If not 0, the vectors at a character are projected to this size before the LSTMs read them.
        hidden_size: Of each direction.
        attention_size: d_a of the self-attention strategy.
        dropout: On the embeddings and on the LSTM's output.
        word_dropout: How often training shows a word as one without a vector, as words added later are.
        freeze_char_embeddings: Keep the character vectors fixed, so that those which a small corpus lacks stay
            comparable to those which it has.
        freeze_word_embeddings: Keep the word vectors fixed, which makes a step's cost independent of their number.
    """

    model_type = "wc-lstm"

    char_vocab_size: int = 3
    word_vocab_size: int = 2
    variant_rows: str = ""
    strategy: str = "longest"
    both_word_ends: bool = False
    char_embedding_size: int = 50
    word_embedding_size: int = 50
    quantized_words: bool = False
    projection_size: int = 0
    hidden_size: int = 100
    attention_size: int = 50
    dropout: float = 0.5
    word_dropout: float = 0.0
    freeze_char_embeddings: bool = False
    freeze_word_embeddings: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check()

    def check(self) -> None:
        """Models call this too, since `from_pretrained` sets overrides on a finished config."""
        if self.strategy not in STRATEGIES:
            raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)}, not {self.strategy!r}.")
        if not (0 <= self.dropout < 0.99 and 0 <= self.word_dropout <= 1):
            raise ValueError(f"dropout {self.dropout} or word_dropout {self.word_dropout} is not a usable probability.")


WCLSTMConfig.register_for_auto_class("AutoConfig")
