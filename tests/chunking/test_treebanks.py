import pytest

from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.models.schemes import outermost


def phrases_of(sentence):
    return [sentence.text[start:end] for start, end, _ in sentence.text_phrases()]


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ("他/PRON/5/nsubj 在/ADP/3/case 房间/NOUN/5/obl 里/ADP/3/case 睡/VERB/0/root", ["在房间里"]),
        ("在/ADP/2/case 下雨/VERB/5/xcomp 时/ADP/2/mark ，/PUNCT/2/punct 停工/VERB/0/root", ["在下雨时"]),
        ("在/ADP/3/case 《/PUNCT/3/punct 家/NOUN/5/obl 》/PUNCT/3/punct 出现/VERB/0/root", ["在《家》"]),
        ("有/VERB/0/root 对/ADP/5/case 猫/NOUN/5/nmod 的/PART/3/case 爱/NOUN/1/obj", ["对猫"]),
        ("關於/ADP/4/det 貓/NOUN/4/det 的/PART/2/case:dec 書/NOUN/0/root", ["關於貓"]),
        ("鱼/NOUN/4/nsubj:pass 被/AUX/4/aux:pass 猫/NOUN/4/nsubj 吃/VERB/0/root", ["被猫"]),
        ("鱼/NOUN/3/nsubj:pass 被/AUX/3/aux:pass 吃/VERB/0/root", []),
        ("位/VERB/0/root 于/VERB/1/mark 湖/NOUN/4/nmod 边/NOUN/1/obj 。/PUNCT/1/punct", ["于湖边"]),
        ("在/VERB/3/advcl 海上/NOUN/1/obj 形成/VERB/0/root", ["在海上"]),
        ("他/PRON/2/nsubj 在/VERB/0/root 北京/PROPN/2/obj", []),
        ("由/VERB/0/root 老师/NOUN/3/nsubj 负责/VERB/1/ccomp", ["由老师"]),
        ("如果/ADP/2/case 下雨/VERB/3/xcomp 停工/VERB/0/root", []),
        ("因/ADP/2/case 此/PRON/3/obl 停工/VERB/0/root", []),
        ("将/PART/2/case 数据/NOUN/3/obj 发送/VERB/0/root", ["将数据"]),
        ("用/VERB/0/root 于/ADP/3/mark 读取/VERB/1/ccomp 数据/NOUN/3/obj", ["于读取数据"]),
        ("在/VERB/0/root 于/ADP/4/mark ，/PUNCT/4/punct 轻/ADJ/1/ccomp", []),
        ("副/PART/2/case 校长/NOUN/0/root", []),
        ("通过/ADP/4/case 向/ADP/3/case 他/PRON/4/obl 请教/VERB/5/advcl 学会/VERB/0/root", ["通过向他请教", "向他"]),
    ],
)
def test_dependency_rules(tree, expected, conllu, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu(tree), encoding="utf-8")
    assert phrases_of(read_treebank(tmp_path / "a.conllu")[0]) == expected


@pytest.mark.parametrize(("comment", "misc"), [("# text = 用 Mate 60 拍的\n", "_"), ("", "SpaceAfter=No")])
def test_a_treebank_keeps_its_spaces(comment, misc, tmp_path):
    words = [("用", "ADP", 2, "case", "_"), ("Mate", "X", 4, "obl", "_"), ("60", "NUM", 2, "flat", "_")]
    words += [("拍", "VERB", 0, "root", misc), ("的", "PART", 4, "discourse", "_")]
    rows = ("{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t{}\n".format(number, *word) for number, word in enumerate(words, 1))
    (tmp_path / "a.conllu").write_text(comment + "".join(rows), encoding="utf-8")
    [sentence] = read_treebank(tmp_path / "a.conllu")
    assert (sentence.text, phrases_of(sentence)) == ("用 Mate 60 拍的", ["用 Mate 60"])


def test_sinica_nodes_nest_and_flat_tags_hold_the_outermost(tmp_path):
    tree = (
        "VP(manner:PP(Head:P11:以|DUMMY:VP(place:PP(Head:P21:在|DUMMY:NP(Head:Ncb:家))|Head:VA4:工作))|Head:VA4:維生)"
    )
    content = f"\ufeff#1:1.[7] {tree}# 。(PERIODCATEGORY)\r\n\r\n#2:2.[8]NP(Head:Nab:書)#\r\n"
    (tmp_path / "a.parsed").write_bytes(content.encode())
    first, second = read_treebank(tmp_path / "a.parsed")
    assert first.pos == ("P11", "P21", "Ncb", "VA4", "VA4", "punc")
    assert phrases_of(first) == ["以在家工作", "在家"]
    assert first.example().spans == ((0, 5, "PP"),)
    assert (second.text, second.phrases) == ("書", ())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parsed", "\n#1:1.[7] NP(Head:Nab:書#。", "a.parsed:2: expected a Sinica tree"),
        ("a.parsed", "#1:1.[7] NP(書)#。", "a.parsed:1: expected role:tag:word"),
        ("a.conllu", "# text\n1\t书\tNOUN\n", "a.conllu:2: expected 10 columns"),
        ("a.conllu", "1\t书\t_\tNOUN\t_\t_\t7\troot\t_\t_\n", "a.conllu:1: expected word 1 with a head"),
        ("a.conllu", "1\t书\t_\tNOUN\t_\t_\t1\tobj\t_\t_\n", "a.conllu:1: the heads of this sentence form a circle"),
        ("a.conllu", "1\t书\t_\t_\tNN\t_\t0\troot\t_\t_\n", "a.conllu:1: .* universal part of speech"),
        pytest.param("a.parsed", "#" + "[1]" * 100_000, "a.parsed:1: expected a Sinica tree", id="long line"),
        ("a.conllu", "", "no sentences"),
        ("a.txt", "", "expected a treebank"),
    ],
)
def test_bad_treebanks_name_the_line(name, content, message, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        read_treebank(tmp_path / name)


def test_sinica_has_its_documented_counts(shared_data):
    sentences = read_treebank(shared_data / "pp/sinica.parsed")
    assert (len(sentences), sum(bool(sentence.phrases) for sentence in sentences)) == (10_000, 3_541)
    assert sum(end - start == 1 for sentence in sentences for start, end, _ in outermost(sentence.phrases)) == 105
