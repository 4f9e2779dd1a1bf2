"""The READMEs run as they are written and agree with each other, and the manual's links lead somewhere."""

import ast
import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from wc_lstm_hf.cli import main
from wc_lstm_hf.training.recipes import Recipe

ROOT = Path(__file__).parents[1]
READMES = [(ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "README.zh.md")]
PAGES = sorted(
    page for where in ("*.md", "docs/*.md", "model_cards/*.md", "[bes]*/*/README.md") for page in ROOT.glob(where)
)


def blocks(language):
    """The code of both READMEs, with what they share only once."""
    found = (block for readme in READMES for block in re.findall(rf"(?s)```{language}\n(.*?)```", readme))
    return list(dict.fromkeys(found))


def test_the_commands(toy_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=4, batch_size=16))
    shutil.copytree(toy_data, "examples/data")
    printed = []
    for command, target in dict.fromkeys(re.findall(r"(?m)\bwc-lstm (.*?)(?: > (\S+))?$", "".join(blocks("sh")))):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        if target:
            Path(target).write_bytes(result.stdout_bytes)
        else:
            printed.append(result.stdout)

    (shown,) = blocks("text")
    assert re.sub(r'(?<="score": )[\d.]+', "…", printed[0]).split() == shown.replace("[\n  ", "[").split()
    assert float(re.search(r"Overall +\S+ +\S+ +(\S+)", printed[-1])[1]) > 80 and Path("errors.html").exists()
    tagged, redacted = (Path(name).read_text(encoding="utf-8") for name in ("tickets.jsonl", "redacted.csv"))
    assert '"word": "林晓东"' in tagged and "[PER_1]" in redacted and "林晓东" not in redacted
    assert len(json.loads(Path("batch.json").read_bytes())) == 2


def test_the_python_gives_what_its_comments_show():
    for code in blocks("python"):
        names = {}
        for statement in ast.parse(code).body:
            _, _, shown = code.splitlines()[statement.end_lineno - 1].partition("  # ")
            if not shown:
                exec(ast.unparse(statement), names)
            elif isinstance(result := eval(ast.unparse(statement), names), str):
                assert result == shown
            else:
                assert [f"{entity['word']}/{entity['entity_group']}" for entity in result] == shown.split()


def test_both_readmes_give_the_same_figures():
    def figures(readme):
        section = next(section for section in readme.split("\n## ") if "speed.svg" in section)
        found = re.findall(r"(?<![A-Z\d])(\d+(?:\.\d+)?)( 万)?", re.sub(r"(?<=\d),(?=\d)", "", section))
        return sorted(round(float(number) * (10_000 if myriads else 1), 2) for number, myriads in found)

    english, chinese = map(figures, READMES)
    assert english and english == chinese


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_both_readmes_list_the_page(page):
    assert all(f"](docs/{page.name}) |" in readme for readme in READMES)


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
