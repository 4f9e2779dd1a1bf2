"""Imports point one way, including those inside functions and those for type checkers."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
# A part of the package may import itself and the parts in earlier rows.
LAYERS = [
    {"models", "pretrained", "devices"},
    {"corpora", "checkpoints", "auto"},
    {"tagging"},
    {"training"},
    {"chunking"},
    {"cli"},
    {"__init__", "__main__"},
]
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts): file
    for file in ROOT.glob("wc_lstm_hf/**/*.py")
    if file.parent.parent.name != "pretrained"  # a checkpoint's copy of its code
}


def imported_by(module):
    """The package's modules, where `a.__init__` stands for the package `a`."""
    for node in ast.walk(ast.parse(FILES[module].read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                source = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
                source = resolve_name(source, module.rpartition(".")[0])
                meanings = f"{source}.{alias.name}", f"{source}.{alias.name}.__init__", source, f"{source}.__init__"
                yield from [name for name in meanings if name in FILES][:1]


IMPORTS = {module: set(imported_by(module)) for module in FILES}


def part_of(module):
    return module.split(".")[1]


def test_imports_inside_functions_are_seen():
    assert "wc_lstm_hf.training.train" in IMPORTS["wc_lstm_hf.cli.train"]


def test_each_part_imports_only_the_layers_below_it():
    layer = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    assert set(map(part_of, FILES)) == set(layer)
    crossing = [(module, other) for module in IMPORTS for other in IMPORTS[module] if part_of(module) != part_of(other)]
    assert [(module, other) for module, other in crossing if layer[part_of(other)] >= layer[part_of(module)]] == []


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(IMPORTS).prepare()  # raises a CycleError that names them
