"""The README's chart of F1 against speed."""

import matplotlib.pyplot as plt

PUBLISHED_BERT_F1 = 94.95  # on MSRA test; the pipeline that is timed has no trained head


def draw(points, path):
    """`points` holds (characters a second, F1) by system."""
    shown = {
        "wc_lstm_hf Tagger": points["Tagger"],
        'wc_lstm_hf pipeline("ner")': points["Stock pipeline, batch 64"],
        "BERT-base, trained on MSRA": (points["BERT-base pipeline"][0], PUBLISHED_BERT_F1),
        "LAC": points["LAC"],
        "LAC's network alone": (points["LAC's network alone, batched"][0], points["LAC"][1]),
        "spaCy": points["spaCy"],
    }
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7.5, 2.8), layout="constrained")
    for name, point in shown.items():
        colour = "#c2410c" if name.startswith("wc_lstm_hf") else "#475569"
        axes.scatter(*point, color=colour, s=50)
        axes.annotate(name, point, xytext=(0, 8), textcoords="offset points", ha="center", color=colour, size=9)
    axes.set(
        xscale="log", xlim=(100, 2e6), ylim=(65, 100), xlabel="Characters a second, 2 CPU cores", ylabel="MSRA test F1"
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
