import gzip
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from click.testing import CliRunner

from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.loading import read_corpus

LINES = ["王小明在杭州。", "", "他去了<b>北京</b>"]


def run(*arguments, **options):
    return CliRunner().invoke(main, ["tag", *map(str, arguments)], catch_exceptions=False, **options)


def test_one_object_a_line_from_arguments_files_and_standard_input(tagger, tmp_path):
    saved = ("\ufeff" + "\r\n".join(LINES) + "\r\n").encode()
    (tmp_path / "texts.gz").write_bytes(gzip.compress(saved))
    (tmp_path / "gbk.txt").write_text("\n".join(LINES), encoding="gb18030")
    runs = [run(*LINES), run(input=saved), run("--input", tmp_path / "texts.gz")]
    for result in [*runs, run("--input", tmp_path / "gbk.txt", "--encoding", "gb18030")]:
        assert [json.loads(line) for line in result.stdout.splitlines()] == [
            {"text": text, "entities": entities} for text, entities in zip(LINES, tagger(LINES), strict=True)
        ]
    assert "--encoding" in run("--input", tmp_path / "gbk.txt").stderr


@pytest.mark.parametrize("output_format", ["jsonl", "conll"])
def test_output_reads_back_as_a_corpus(output_format, tmp_path):
    (tmp_path / "terms.txt").write_text("小明\n", encoding="utf-8")
    dictionary = ["--dictionary", tmp_path / "terms.txt", "--dictionary-type", "NICKNAME"]
    (tmp_path / "tagged").write_bytes(run("小明在杭州。", "--format", output_format, *dictionary).stdout_bytes)
    assert read_corpus(tmp_path / "tagged")[0].spans == ((0, 2, "NICKNAME"), (3, 5, "LOC"))


def test_markup_stays_text_in_html():
    page = run(*LINES, "--format", "html").stdout
    assert "&lt;b&gt;" in page
    assert "北京</b>" not in page


def test_a_file_is_not_taken_for_a_text(tmp_path):
    (tmp_path / "a.txt").write_text("北京", encoding="utf-8")
    result = run(tmp_path / "a.txt")
    assert result.exit_code == 2
    assert f"--input {tmp_path / 'a.txt'}" in result.stderr


def test_the_revision_is_passed_on(tagger, monkeypatch):
    asked = []
    monkeypatch.setattr(type(tagger), "from_pretrained", lambda _, **options: asked.append(options) or tagger)
    assert run("北京", "--model", "someone/model", "--revision", "v2").exit_code == 0
    assert asked[0]["revision"] == "v2"


def test_a_piped_line_is_answered_before_the_input_closes(tagger):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "wc_lstm_hf", "tag"]
    with ThreadPoolExecutor(1) as reader, subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        for line in LINES:
            print(line, file=process.stdin, flush=True)
            answer = reader.submit(process.stdout.readline)
            assert wait([answer], timeout=120).done or process.kill()
            assert json.loads(answer.result()) == {"text": line, "entities": tagger(line)}
        process.stdout.close()  # as `head` does
        print(LINES[0], file=process.stdin, flush=True)
        assert (process.wait(120), process.stderr.read()) == (1, "")


def test_help_imports_nothing_heavy():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'numba', 'numpy', 'datasets']))\n"
        "from wc_lstm_hf.cli import main; main(['--help'])"
    )
    assert (
        "evaluate" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    )
