"""Five-fold F1 of the chunker and its baselines, given a treebank's words and parts of speech.

python -m benchmarks.pp_accuracy
"""

from functools import partial
from statistics import mean, stdev

from wc_lstm_hf.chunking.evaluation import by_rules, cross_validate
from wc_lstm_hf.chunking.fitting import Options, fit
from wc_lstm_hf.chunking.inputs import read_inputs
from wc_lstm_hf.models.pp_templates import Templates, default_templates

from . import pp_crfsuite
from .common import parser

CORPORA = {
    "Sinica": ["sinica.parsed"],
    "GSDSimp dev+test": ["zh_gsdsimp-ud-dev.conllu", "zh_gsdsimp-ud-test.conllu"],
    "PatentChar": ["zh_patentchar-ud-test.conllu"],
}
PAPER, CONTEXT = default_templates("paper"), default_templates("context")
UNIGRAMS = Templates(PAPER.lines[:-1])


def chunker(templates, setting, **options):
    return lambda tables: fit(tables, templates, setting, Options(**options)).spans


SYSTEMS = {
    "marked": {
        "Chunker": chunker(PAPER, "marked"),
        "Chunker, unigrams only": chunker(UNIGRAMS, "marked"),
        "Chunker, unigrams only, no constraints": chunker(UNIGRAMS, "marked", constrained=False),
        "CRFsuite": partial(pp_crfsuite.learn, templates=PAPER),
    },
    "words": {
        "Chunker": chunker(CONTEXT, "words"),
        "Chunker, no margin": chunker(CONTEXT, "words", margin=0),
        "Chunker, unigrams only": chunker(Templates(CONTEXT.lines[:-1]), "words"),
        "Chunker, the paper's templates": chunker(PAPER, "words"),
        "CRFsuite, no candidate column": partial(pp_crfsuite.learn, templates=pp_crfsuite.NO_CANDIDATES),
        "CRFsuite, the chunker's columns": partial(pp_crfsuite.learn, templates=CONTEXT),
        "Rules": lambda tables: by_rules,
    },
}


def main(data):
    for setting, systems in SYSTEMS.items():
        corpora = [read_inputs([data / "pp" / name for name in names], setting).items for names in CORPORA.values()]
        titles = [f"{name} ({len(items):,})" for name, items in zip(CORPORA, corpora, strict=True)]
        print(f"\n| {setting} | {' | '.join(titles)} |\n| --- | ---: | ---: | ---: |")
        for name, learn in systems.items():
            folds = [[100 * scores.f1 for scores in cross_validate(items, learn)] for items in corpora]
            print(f"| {name} | {' | '.join(f'{mean(f1):.2f} ± {stdev(f1):.1f}' for f1 in folds)} |", flush=True)


if __name__ == "__main__":
    main(parser(__doc__).parse_args().data)
