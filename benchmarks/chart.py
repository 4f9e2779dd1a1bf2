"""The README's chart: the speed of each system at its best, and the F1 of those that are trained."""

import matplotlib.pyplot as plt

OURS, OTHERS = "#c2410c", "#64748b"


def draw(systems, path):
    """`systems` holds (characters a second, F1 by corpus) by name, ours first."""
    speeds, scores = zip(*systems.values(), strict=True)
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    ratios = [2.5, *[1] * len(scores[0])]
    figure, panels = plt.subplots(1, len(ratios), figsize=(8.5, 2.4), sharey=True, width_ratios=ratios, layout="tight")

    def bars(axes, title, values, labels, room):
        axes.bar_label(axes.barh(list(systems), values, color=[OURS, *[OTHERS] * len(values)]), labels, padding=3)
        axes.set_title(title, loc="left", size=9, weight="bold")
        axes.set(xlim=(0, room), xticks=[])
        axes.tick_params(left=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)

    bars(panels[0], "Characters a second, 2 cores", speeds, [f"{each:,.0f}" for each in speeds], 1.2 * max(speeds))
    for axes, corpus in zip(panels[1:], scores[0], strict=True):
        labels = [f"{f1[corpus]:.1f}" if f1 else "untrained" for f1 in scores]
        bars(axes, f"F1, {corpus}", [f1.get(corpus, 0) for f1 in scores], labels, 120)
    panels[0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None})
