"""Trace the graphs that ship in the package, so that the bundled taggers and those of their shape start at once.

Run it after a change to the bundled shape, or to the code that is traced: python -m scripts.graphs
"""

import shutil
from pathlib import Path

from wc_lstm_hf import pretrained_path
from wc_lstm_hf.checkpoints import GRAPH_FILES
from wc_lstm_hf.tagging.engines.cache import BUNDLED_GRAPHS, graphs_name, trace_graphs, write_graphs
from wc_lstm_hf.tagging.engines.loading import read_weights


def bundle_graphs() -> None:
    shutil.rmtree(BUNDLED_GRAPHS, ignore_errors=True)
    folder = Path(pretrained_path("ner"))
    for precision in GRAPH_FILES:
        write_graphs(trace_graphs(folder, precision), BUNDLED_GRAPHS / graphs_name(*read_weights(folder), precision))


if __name__ == "__main__":
    bundle_graphs()
