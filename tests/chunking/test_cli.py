import json
import re

import pytest
from click.testing import CliRunner

from wc_lstm_hf.chunking.crfpp import read_tables
from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.writers import write_corpus

DATA = "他 r O\n在 p B\n家 n I\n里 f E\n睡 v O\n\n# x O\n从 p B\n北京 n E\n来 v O\n\n被 p B\n吃 v O\n\n" * 4
TEMPLATE = "# Unigram\nU01:%x[-1,0]/%x[0,1]\n\nU02:%x[0,0]\nB\n"


def run(*arguments, fails=False):
    result = CliRunner().invoke(main, ["pp", *map(str, arguments)], catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.stderr if fails else result.stdout


def train(folder, data=DATA, template=TEMPLATE, fails=False):
    (folder / "data").write_bytes(data.encode())
    (folder / "template").write_bytes(template.encode())
    return run("train", folder / "data", "--template", folder / "template", "--output", folder / "model", fails=fails)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crfpp")
    train(folder)
    return folder


@pytest.mark.parametrize(
    "data",
    [
        DATA,
        "\ufeff\n" + DATA.replace(" ", " \t").replace("\n\n", "\n \n\n").replace("\n", "\r\n").rstrip(),
        re.sub(r" ([BI])\n", r" \1-PP\n", DATA.replace(" E\n", " I\n")),
        DATA.replace("被 p B", "被 p S"),
    ],
    ids=["clean", "as saved on Windows", "BIO", "BIOES"],
)
def test_output_adds_the_tag_as_the_file_spells_it(data, tmp_path):
    train(tmp_path, data)
    output = run("test", tmp_path / "data", "-m", tmp_path / "model")
    rows = [line.split() for line in data.removeprefix("\ufeff").splitlines() if line.strip()]
    assert [line.split("\t") for line in output.splitlines() if line] == [[*row, row[-1]] for row in rows]
    assert output.count("\n\n") == 12


def test_probabilities_and_n_best(trained):
    heading, row = run("test", trained / "data", "-m", trained / "model", "-v2").split("\n")[:2]
    assert re.fullmatch(r"# 0\.\d{6}", heading)
    chosen, *every = row.split("\t")[3:]
    assert [cell[0] for cell in every] == list("BEIO") and chosen == every[3]
    assert sum(float(cell[2:]) for cell in every) == pytest.approx(1, abs=1e-5)
    first, second = re.findall(r"^# (\d) (\S+)$", run("test", trained / "data", "-m", trained / "model", "-n2"), re.M)[
        :2
    ]
    assert first == ("0", heading[2:]) and second[0] == "1" and float(second[1]) < float(first[1])


def test_a_column_model_refuses_raw_text(trained):
    result = CliRunner().invoke(main, ["tag", "--model", str(trained / "model"), "他在家里睡"])
    assert result.exit_code == 1 and "needs the columns of its training data" in result.stderr


@pytest.mark.parametrize(
    ("data", "template", "message"),
    [
        ("他 r O\n在 B\n", TEMPLATE, "data:2: expected 3 columns, as on line 1"),
        ("他 O\n", TEMPLATE, "data:1: expected at least 3 columns"),
        ("word pos tag\n" + DATA, TEMPLATE, "data:1: the last column must be a tag"),
        ("他 r O\n", TEMPLATE, "holds no phrase"),
        ("在 p I\n家 n I\n从 p B\n京 n I\n\n" * 3, TEMPLATE, "IOB1"),
        ("", TEMPLATE, "no sentences"),
        (DATA, "U01:%x[0,0]\nU02:%x[0]\n", "template:2: 'U02:%x[0]' is not a template"),
        (DATA, "U01:%x[0,0]\nB01:%x[0,0]\n", "template:2: 'B01:%x[0,0]': a B template cannot have macros"),
        (DATA, "B\n", "no unigram template"),
    ],
)
def test_bad_files_name_the_line(data, template, message, tmp_path):
    assert message in train(tmp_path, data, template, fails=True)


def test_cross_validation_of_a_treebank_and_of_its_columns_agree(conllu, tmp_path):
    trees = [f"他/PRON/4/nsubj 在/ADP/3/case {place}/NOUN/4/obl 睡/VERB/0/root" for place in "家店校厂城山"]
    (tmp_path / "a.conllu").write_text(conllu(*trees, "好/ADJ/0/root"), encoding="utf-8")
    (tmp_path / "a.data").write_text(run("columns", tmp_path / "a.conllu", "--setting", "marked"), encoding="utf-8")
    (tmp_path / "template").write_text(run("templates", "paper"), encoding="utf-8")
    direct = json.loads(run("cross-validate", tmp_path / "a.conllu", "--setting", "marked", "--json"))
    exported = json.loads(run("cross-validate", tmp_path / "a.data", "--template", tmp_path / "template", "--json"))
    assert (direct["sentences"], direct["f1"]) == (6, 1) and direct["folds"] == exported["folds"]
    table = run("cross-validate", tmp_path / "a.conllu", "--rules").splitlines()
    assert table[0] == "7 sentences, given as raw text"
    assert [line.split()[0] for line in table[2:]] == ["Test1", "Test2", "Test3", "Test4", "Test5", "Average"]


def test_illegal_tags_are_reported_with_their_line(tmp_path, caplog):
    train(tmp_path, DATA + "他 r O\n家 n I\n里 f E\n")
    assert f"data:{DATA.count(chr(10)) + 2}: I-PP E-PP" in caplog.text


def test_a_dataset_on_disk_trains_a_chunker_that_tags_two_columns(examples, tmp_path):
    write_corpus(examples, tmp_path / "dataset", "dataset")
    run("train", tmp_path / "dataset", "--output", tmp_path / "model")
    (tmp_path / "words").write_text("他 r\n从 prep\n北京 ns\n学习 v\n。 punc\n", encoding="utf-8")
    assert run("test", tmp_path / "words", "-m", tmp_path / "model").split()[2::3] == list("OBEOO")


def test_there_must_be_phrases_to_learn_and_to_score(conllu, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu("好/ADJ/0/root"), encoding="utf-8")
    assert "holds no phrase" in run("columns", tmp_path / "a.conllu", "--setting", "words", fails=True)
    assert "no PP" in run("evaluate", tmp_path / "a.conllu", "--model", "ner", fails=True)


def test_another_tag_set_is_refused(checkpoint, trained, tmp_path):
    (tmp_path / "words").write_text("他 PRON\n从 ADP\n北京 PROPN\n学习 VERB\n。 punc\n", encoding="utf-8")
    message = run("test", tmp_path / "words", "-m", checkpoint, fails=True)
    assert "80% of the words" in message and "PRON, ADP" in message and "jieba" in message
    # These templates read the tag only together with a word.
    (tmp_path / "words").write_text(DATA.upper() * 2, encoding="utf-8")
    assert "100% of the words" in run("test", tmp_path / "words", "-m", trained / "model", fails=True)
    (tmp_path / "words").write_text("朝 p\n东 f\n走 v\n", encoding="utf-8")
    assert len(run("test", tmp_path / "words", "-m", trained / "model").split()) == 9


def test_training_replaces_only_a_chunker_and_takes_the_threads_of_crf_learn(tmp_path):
    train(tmp_path)
    arguments = ["train", tmp_path / "data", "--template", tmp_path / "template", "-p", 4, "--output"]
    assert "--overwrite" in run(*arguments, tmp_path / "model", fails=True)
    table = run(*arguments, tmp_path / "model", "--overwrite", "--dev", tmp_path / "data")
    assert table.splitlines()[1].split() == ["data", "100.00", "100.00", "100.00", "12", "12", "12"]
    (tmp_path / "README.md").write_text("mine")
    assert "README.md" in run(*arguments, tmp_path, "--overwrite", fails=True)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_columns_keep_a_type_with_a_space_in_one_cell(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "在北京", "spans": [[0, 3, "of place"]]}', encoding="utf-8")
    (tmp_path / "a.data").write_text(run("columns", tmp_path / "a.jsonl"), encoding="utf-8")
    assert read_tables(tmp_path / "a.data")[0].spans == [(0, 2, "of\u00a0place")]


def test_concatenated_files_keep_their_first_words(tmp_path):
    (tmp_path / "a.data").write_text("\ufeff在 B\n家 E\n\n" * 2, encoding="utf-8")
    assert [table.columns for table in read_tables(tmp_path / "a.data")] == [[("在", "家")]] * 2


def test_an_ordinary_corpus_is_pointed_to_its_setting(tmp_path):
    (tmp_path / "a.bmes").write_text("在 B-PP\n家 E-PP\n", encoding="utf-8")
    assert "--setting text" in run("cross-validate", tmp_path / "a.bmes", fails=True)


def errors_on(page):
    """The kind and the two sides' words of each."""
    data = json.loads(re.search('"application/json">(.*?)</script>', page.read_text(encoding="utf-8"))[1])
    return [
        (kind, *(span and data["texts"][owner][1][span[0] : span[1]] for span in spans))
        for owner, kind, *spans, _ in data["errors"]
    ]


def test_the_page_of_errors_of_a_treebank(checkpoint, tmp_path):
    page, treebank = tmp_path / "errors.html", tmp_path / "a.parsed"
    tree = "#1:1.[1] S(agent:Nh:他|source:PP(Head:P:从|DUMMY:PP(Head:Nc:北京))|goal:PP(Head:VC:学习))#。"
    treebank.write_text(f"{tree}\n{tree}\n", encoding="utf-8")
    assert "95% interval of F1" in run("evaluate", treebank, "--model", checkpoint, "--html", page)
    assert errors_on(page) == [("missed", "学习", None)] * 2
    for nested, missed in {"all": ["北京", "学习"], "outermost": ["学习"]}.items():
        options = ["--model", str(checkpoint), "--html", str(page), "--nested", nested]
        CliRunner().invoke(main, ["evaluate", str(treebank), *options])
        assert [gold for _, gold, _ in errors_on(page)] == missed * 2
    run("evaluate", treebank, "--model", checkpoint, "--html", page, "--nested")
    assert errors_on(page) == [("missed", "北京", None), ("missed", "学习", None)] * 2
    assert '<span lang="zh">学…</span>' in page.read_text(encoding="utf-8")  # counted by the preposition's place
    run("cross-validate", treebank, "--setting", "words", "--rules", "--folds", 2, "--html", page)
    assert [gold for _, gold, _ in errors_on(page)].count("学习") == 2
