"""Finding a checkpoint, and saving one without costing the user a file."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from loopback_hub import running_hub
from safetensors import SafetensorError

from wc_lstm_hf import Dictionary, Tagger
from wc_lstm_hf.checkpoints import MANIFEST_FILE, check_output, checkpoint_files, locate, writing

TEXT = "蓝杉医院招聘了50名员工。"


def contents(folder):
    return {file.name: file.is_file() and file.read_bytes() for file in folder.iterdir()}


def save_copy(source, folder):
    with writing(folder) as staged:
        for file in checkpoint_files(source):
            shutil.copyfile(file, staged / file.name)


@pytest.fixture
def old(tmp_path):
    """Folders of format 1, which have no manifest: checkpoint, chunker and export."""
    shutil.unpack_archive(Path(__file__).parent / "compatibility" / "format_1.zip", tmp_path / "old")
    return tmp_path / "old"


@pytest.fixture
def saved(old, tmp_path):
    (old / "checkpoint" / "README.md").write_bytes((old / "chunker" / "README.md").read_bytes())
    save_copy(old / "checkpoint", tmp_path / "saved")
    return tmp_path / "saved"


@pytest.mark.parametrize("name", ["checkpoint", "chunker", "export"])
def test_a_checkpoint_is_its_own_files_and_no_others(old, name):
    own = sorted((old / name).iterdir())
    for stray in ("notes.txt", "secrets.json", "train.py", "corpus.tsv"):
        (old / name / stray).write_text("{}")
    assert checkpoint_files(old / name) == own


@pytest.mark.parametrize("name", ["README.md", "config.json", "lexicon.txt", "dictionary.tsv", "crf.py"])
@pytest.mark.parametrize("content", ['{"model_type": "bert"}', "[1]", "word\ttype\tmode\n"])
def test_a_users_file_is_never_overwritten(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(FileExistsError, match=f"your own or edited {name}"):
        check_output(tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("model", "name"), [("checkpoint", "README.md"), ("chunker", "dictionary.tsv"), ("chunker", "lexicon.txt")]
)
def test_nor_is_one_beside_a_model(old, model, name):
    (old / model / name).write_text("北京\tLOC\n", encoding="utf-8")
    with pytest.raises(FileExistsError, match=f"your own or edited {name}"):
        check_output(old / model, overwrite=True)


@pytest.mark.parametrize("name", ["README.md", "dictionary.tsv"])
def test_nor_is_one_that_the_user_edited(saved, name):
    check_output(saved, overwrite=True)
    (saved / name).write_bytes((saved / name).read_bytes() + b"more\n")
    with pytest.raises(FileExistsError, match=f"your own or edited {name}"):
        check_output(saved, overwrite=True)


def test_nor_are_a_users_requirements(old):
    (old / "export" / "requirements.txt").write_text("wc_lstm_hf\n")
    with pytest.raises(FileExistsError, match=r"your own or edited requirements\.txt"):
        check_output(old / "export", overwrite=True, exporting=True)
    Tagger.from_pretrained(old / "chunker").save_pretrained(old / "export", overwrite=True)
    assert set(contents(old / "export")) > set(contents(old / "chunker"))
    assert (old / "export" / "requirements.txt").read_text() == "wc_lstm_hf\n"


def test_a_folder_with_anything_in_it_needs_overwrite(saved, tmp_path):
    (tmp_path / "run" / "unfinished-run").mkdir(parents=True)
    check_output(tmp_path / "run", overwrite=False)
    check_output(tmp_path / "absent", overwrite=False)
    for folder, holds in [(saved, "a finished model"), (tmp_path, "other files")]:
        with pytest.raises(FileExistsError, match=f"{holds}.*--overwrite"):
            check_output(folder, overwrite=False)


def test_an_input_is_never_overwritten(saved, tmp_path):
    (saved / "train.bio").touch()
    check_output(saved, True, [None, "team/model", saved / "train.bio", tmp_path])
    (tmp_path / "link").symlink_to(saved)
    for source in (saved, tmp_path / "link", str(saved / "lexicon.txt"), saved / "dictionary.tsv"):
        with pytest.raises(FileExistsError, match="is an input"):
            check_output(saved, True, [source])


def test_overwriting_replaces_the_whole_model_and_nothing_else(saved, old):
    (saved / "notes.txt").write_bytes(b"mine")
    expected = contents(old / "export") | {"notes.txt": b"mine"}
    save_copy(old / "export", saved)
    (saved / MANIFEST_FILE).unlink()
    assert contents(saved) == expected


def test_what_may_have_been_edited_in_format_1_is_kept(old, saved):
    card, dictionary = (old / "chunker/README.md").read_bytes() + b"more", (saved / "dictionary.tsv").read_bytes()
    for name, content in {"README.md": card, "README.old.md": b"older", "dictionary.tsv": dictionary}.items():
        (old / "chunker" / name).write_bytes(content)
    (saved / "dictionary.tsv").unlink()
    check_output(old / "chunker", overwrite=True)
    save_copy(saved, old / "chunker")
    expected = contents(saved) | {"README.old.md": b"older", "README.old1.md": card, "dictionary.old.tsv": dictionary}
    assert contents(old / "chunker") | {MANIFEST_FILE: None} == expected | {MANIFEST_FILE: None}


def test_saving_in_place_leaves_an_edited_card_the_users(saved):
    (saved / "README.md").write_text("My card")
    tagger = Tagger.from_pretrained(saved, engine="torch", dictionary={"头孢": "DRUG"})
    names = set(contents(saved))
    tagger.save_pretrained(saved)
    assert set(contents(saved)) == names and (saved / "README.md").read_text() == "My card"
    assert "头孢" in Tagger.from_pretrained(saved, engine="torch").dictionary
    with pytest.raises(FileExistsError, match=r"edited README\.md"):
        check_output(saved, overwrite=True)
    tagger.dictionary = None
    tagger.save_pretrained(saved)
    assert set(contents(saved)) == names - {"dictionary.tsv"}


def test_a_tagger_never_saves_its_words_into_a_model_that_replaced_its_own(saved):
    tagger = Tagger.from_pretrained(saved, engine="torch")
    save_copy(locate("ner"), saved)
    before = contents(saved)
    with pytest.raises(OSError, match="another model has replaced"):
        tagger.save_pretrained(saved)
    assert contents(saved) == before


def test_threads_may_save_one_tagger(saved):
    tagger, before = Tagger.from_pretrained(saved, engine="torch"), set(contents(saved))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(tagger.save_pretrained, [saved] * 12))
    assert set(contents(saved)) == before


def test_a_tagger_finds_its_files_from_another_working_folder(old, monkeypatch):
    monkeypatch.chdir(old)
    tagger = Tagger.from_pretrained("chunker")
    for name in ("checkpoint", "export"):
        monkeypatch.chdir(old / name)
        tagger.save_pretrained("copy")
        assert contents(old / "chunker").items() < contents(old / name / "copy").items()


def test_saving_an_export_leaves_a_users_graph(old, tmp_path):
    (tmp_path / "model.onnx").write_text("mine")
    with pytest.raises(FileExistsError, match=r"your own or edited model\.onnx"):
        Tagger.from_pretrained(old / "export").save_pretrained(tmp_path, overwrite=True)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), SafetensorError("No space left")])
def test_a_full_disk_leaves_the_folder_as_it_was(saved, tmp_path, monkeypatch, failure):
    def fill_the_disk(self, path):
        path.write_bytes(b"wor")
        raise failure

    tagger, before = Tagger.from_pretrained(saved, engine="torch"), contents(saved)
    tagger.add_words(["鑫垚犇"])
    monkeypatch.setattr(Dictionary, "save", fill_the_disk)
    for folder in (saved, tmp_path / "new"):
        with pytest.raises(OSError, match=r"left as it was.*No space left"):
            tagger.save_pretrained(folder)
    assert contents(saved) == before and not (tmp_path / "new").exists()


@pytest.mark.parametrize("failing_move", [0, 5, 25, 30])
def test_a_failure_while_files_are_moved_is_undone(saved, old, monkeypatch, failing_move):
    before, moves, replace = contents(saved), iter(range(1000)), Path.replace

    def move(source, target):
        if next(moves) == failing_move:
            raise OSError(errno.ENOSPC, "No space left")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(OSError, match="left as it was"):
        save_copy(old / "chunker", saved)
    assert contents(saved) == before


def test_files_get_the_umasks_mode(tmp_path):
    umask = os.umask(0o027)
    try:
        with writing(tmp_path) as staged:
            (staged / "model.safetensors").touch(0o600)
    finally:
        os.umask(umask)
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o640] * 2


def test_keywords_are_explicit(old):
    assert locate(old, subfolder="chunker") == old / "chunker"
    with pytest.raises(TypeError, match="revison"):
        Tagger.from_pretrained(revison="main")


def test_a_saved_subclass_opens(saved):
    expected = Tagger.from_pretrained(saved, engine="torch")(TEXT)
    config = json.loads((saved / "config.json").read_bytes()) | {"architectures": ["MyTagger"]}
    (saved / "config.json").write_text(json.dumps(config))
    assert Tagger.from_pretrained(saved, engine="torch")(TEXT) == expected != []


FROM_THE_HUB = """
import pytest
from wc_lstm_hf import Tagger

with pytest.raises(ValueError, match="holds a bert model"):
    Tagger.from_pretrained("team/bert")
with pytest.raises(FileNotFoundError, match="team/absent is not a folder, and could not be fetched"):
    Tagger.from_pretrained("team/absent")
Tagger.from_pretrained("team/models", subfolder="pp", revision="main", cache_dir="cache").save_pretrained("copy")
assert Tagger.from_pretrained("team/models", subfolder="pp", cache_dir="cache", local_files_only=True)("他在北京看书。")
"""


def test_the_hub_is_asked_for_the_checkpoints_own_files_alone(old, tmp_path):
    own = contents(old / "chunker")
    strays = dict.fromkeys(["notes.txt", "data.json", "train.py", "other.safetensors", "model.onnx"], b"stray")
    (tmp_path / "team").mkdir()  # a local folder with the owner's name
    with running_hub(tmp_path / "home") as hub:
        hub.repos["team/bert"] = {"config.json": b'{"model_type": "bert"}', "model.safetensors": b"large"}
        hub.repos["team/models"] = strays | {f"pp/{name}": content for name, content in (own | strays).items()}
        subprocess.run([sys.executable, "-c", FROM_THE_HUB], env=hub.environment, cwd=tmp_path, check=True)
    assert sorted(hub.downloads) == ["config.json", *(f"pp/{name}" for name in sorted(own))]
    (tmp_path / "copy" / MANIFEST_FILE).unlink()
    assert contents(tmp_path / "copy") == own
