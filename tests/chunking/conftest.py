import itertools
import re

import pytest

from wc_lstm_hf.chunking.fitting import Options, fit
from wc_lstm_hf.chunking.inputs import text_item
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.pp_templates import default_templates
from wc_lstm_hf.models.schemes import Span

SUBJECTS = ["他", "老师", "工程师", "我们"]
PHRASES = ["在图书馆里", "从北京", "对这个问题", "通过网络", "在明亮的教室中", "向经理", ""]
PREDICATES = ["学习。", "提出意见。", "发送消息，然后休息。"]


@pytest.fixture(scope="session")
def examples():
    return [
        Example(subject + phrase + predicate, (Span(len(subject), len(subject + phrase), "PP"),) if phrase else ())
        for subject, phrase, predicate in itertools.product(SUBJECTS, PHRASES, PREDICATES)
    ]


@pytest.fixture(scope="session")
def tables(examples):
    return [text_item(example).table for example in examples]


@pytest.fixture(scope="session")
def chunker(tables):
    return fit(tables, default_templates("context"), "text", Options())


@pytest.fixture(scope="session")
def checkpoint(chunker, tmp_path_factory):
    from wc_lstm_hf.chunking.train import save_chunker

    folder = tmp_path_factory.mktemp("chunker")
    save_chunker(chunker, folder, Options(), [], {})
    return folder


@pytest.fixture(scope="session")
def conllu():
    """CoNLL-U from sentences written as word/POS/head/relation."""

    def write(*sentences):
        rows = ([cell.split("/") for cell in re.split(r"\s+", sentence.strip())] for sentence in sentences)
        return "".join(
            "# sent_id = 1\n"
            + "".join(
                f"{i}\t{w}\t_\t{pos}\t_\t_\t{head}\t{rel}\t_\t_\n" for i, (w, pos, head, rel) in enumerate(each, 1)
            )
            + "\n"
            for each in rows
        )

    return write
