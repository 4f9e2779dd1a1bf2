import json

import pytest

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import load_corpus, read_corpus
from wc_lstm_hf.corpora.writers import write_corpus

TEXT = "😀李雷在沪"
EXPECTED = [Example(TEXT, ((1, 3, "PER"),))]


def region(start, end, quote="李雷"):
    return {"start": start, "end": end, "text": quote, "labels": ["PER"]}


def annotation(*regions, **fields):
    return {"result": [{"type": "labels", "value": value} for value in regions], **fields}


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "spans": [{"start": 1, "end": 3, "label": "PER"}]},
        {"text": TEXT, "entities": [{"entity_group": "PER", "word": "李雷", "start": 1, "end": 3, "score": 0.9}]},
        {"text": TEXT, "label": {"PER": {"李雷": [[1, 2]]}}},
        {"text": TEXT, "entities": [{"start": 1, "end": 2, "type": "PER", "entity": "李雷"}]},
        {"text": TEXT, "entities": [{"start_idx": 1, "end_idx": 2, "type": "PER", "entity": "李雷"}]},
        {"text": TEXT, "entities": [{"start_idx": 1, "end_idx": 3, "type": "PER", "entity": "李雷"}]},
        {"originalText": TEXT, "entities": [{"start_pos": 1, "end_pos": 3, "label_type": "PER", "overlap": 0}]},
        {"content": TEXT, "outputs": {"annotation": {"T": ["", {"type": "T", "name": "PER", "start": 1, "end": 3}]}}},
        {"text": TEXT, "spans": [{"start": 1.0, "end": "3", "label": "PER"}]},
        {"text": TEXT, "spans": [[1, 3, "PER"]], "annotation_id": 3},
        {"sentence": TEXT, "entity": [[1, 3, "李雷", "PER"]]},
        {"text": TEXT, "label": [[1, 3, "PER"]]},  # as UTF-16 it would split the emoji
        {"data": {"text": TEXT}, "annotations": [annotation(region(1, 3)), annotation(was_cancelled=True)]},
        {"data": {"body": TEXT, "url": "x"}, "annotations": [annotation(region(2, 4))]},
        {"text": TEXT, "label": [region(1, 3)], "annotation_id": 3, "annotator": "me"},
        {"tokens": ["😀", "李雷", "在", "沪"], "ner_tags": ["O", "B-PER", "O", "O"], "spans": ["PER: 李雷"]},
    ],
)
def test_layouts(save, record):
    assert read_corpus(save([record]), strict=True) == EXPECTED
    assert read_corpus(save(json.dumps([record], indent=2)), strict=True) == EXPECTED


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": [[2, 4, "PER"]]},
        {"id": 1, "text": TEXT, "label": [[2, 4, "PER"]], "Comments": []},
        {"id": 1, "data": TEXT, "label": [[2, 4, "PER"]]},
        {"id": 1, "text": TEXT, "cats": ["x"], "entities": [[2, 4, "PER"]]},
        {"id": 1, "text": TEXT, "entities": [{"id": 7, "label": "PER", "start_offset": 2, "end_offset": 4}]},
    ],
)
def test_doccanos_offsets_need_a_choice(save, record):
    with pytest.raises(ValueError, match="'雷在' with --offsets code-points, '李雷' with --offsets utf-16"):
        read_corpus(save([record]))
    assert read_corpus(save([record]), offsets="utf-16") == EXPECTED


@pytest.mark.parametrize("cluster", ["\r\n", "☀\ufe0f", "e\u0301"])
def test_grapheme_clusters(save, cluster):
    path = save([{"id": 1, "text": f"好{cluster}李雷在沪", "label": [[2, 4, "PER"]]}])
    with pytest.raises(ValueError, match="'李雷' with --offsets graphemes"):
        read_corpus(path)
    assert read_corpus(path, offsets="graphemes")[0].spans == ((3, 5, "PER"),)


def test_inclusive_ends_without_quotes_need_a_choice(save, tmp_path):
    cities = ["上海", "南京", "石家庄", "乌鲁木齐"]
    path = save([{"text": f"我在{x}工作", "spans": [{"start": 2, "end": 1 + len(x), "label": "LOC"}]} for x in cities])
    with pytest.raises(ValueError, match=r"file\.txt:1: '上' would be '上海'.*--ends inclusive"):
        read_corpus(path)
    for ends, words in [("inclusive", cities), ("exclusive", [city[:-1] for city in cities])]:
        load_corpus(path, ends=ends).save_to_disk(tmp_path / ends)  # and the choice is not asked for again
        assert [each.text[slice(*each.spans[0][:2])] for each in read_corpus(tmp_path / ends)] == words


def test_one_cut_word_is_enough_to_ask(save, tmp_path):
    path = save([{"text": "我在南京工作", "spans": [{"start": 2, "end": 3, "label": "LOC"}]}])
    with pytest.raises(ValueError, match=r"'南' would be '南京'.*--ends inclusive"):
        read_corpus(path)
    for ends, end in [("inclusive", 4), ("exclusive", 3)]:
        write_corpus(read_corpus(path, ends=ends), tmp_path / ends, "jsonl")
        assert read_corpus(tmp_path / ends)[0].spans == ((2, end, "LOC"),)
        assert ('"ends"' in (tmp_path / ends).read_text("utf-8")) == (ends == "exclusive")


WORDS = {"text": "李雷 在 New York 工作", "tokens": ["李雷", "在", "New", "York", "工作"]}
NAMES = ((0, 2, "PER"), (5, 13, "LOC"))


@pytest.mark.parametrize("ends", ["exclusive", "inclusive"])
def test_offsets_that_may_count_tokens_need_a_choice(save, ends):
    spans = [[0, 1 - (ends == "inclusive"), "PER"], [2, 4 - (ends == "inclusive"), "LOC"]]
    path = save([WORDS | {"entities": spans}])
    with pytest.raises(
        ValueError, match=r"file\.txt:1: .*'李' with --offsets code-points, but '李雷' with --offsets tokens"
    ):
        read_corpus(path, ends=ends)
    assert read_corpus(path, offsets="tokens", ends=ends, strict=True)[0].spans == NAMES
    with pytest.raises(ValueError, match=r"file\.txt:1: .*spell the text"):
        read_corpus(save([WORDS | {"text": "李雷 在 纽约 工作", "entities": spans}]), offsets="tokens")


@pytest.mark.parametrize(
    "record",
    [
        WORDS | {"entities": NAMES},
        WORDS | {"entities": [[0, 1, "李雷", "PER"], [2, 4, "New York", "LOC"]]},
        WORDS | {"tokens": list(WORDS["text"]), "entities": NAMES},
    ],
)
def test_offsets_beside_tokens_that_leave_no_doubt(save, record):
    assert read_corpus(save([record]), strict=True)[0].spans == NAMES


def test_only_accepted_records_are_gold(save, caplog):
    records = [
        {"text": "李雷", "spans": [{"start": 0, "end": 2, "label": "PER"}], "answer": "accept"},
        {"text": "放假", "answer": "accept"},
        {"text": "长城", "spans": [{"start": 0, "end": 2, "label": "PER", "answer": "reject"}], "answer": "accept"},
        {"text": "开会", "spans": [{"start": 0, "end": 2, "label": "PER"}], "answer": "reject"},
        {"text": "韩梅", "spans": [], "answer": "ignore"},
        {"content": "上海", "outputs": {}, "labeled": False},
    ]
    expected = [Example("李雷", ((0, 2, "PER"),)), Example("放假"), Example("长城", (), ((0, 2),))]
    assert read_corpus(save(records)) == expected
    assert "3 records that were rejected" in caplog.text


def test_all_bad_records_are_reported_at_once(save):
    with pytest.raises(ValueError, match=r"(?s)2 records.*txt:1: .*txt:2: .*1 bad spans.*txt:3: "):
        read_corpus(save([{"text": "好"}, {"text": "好", "spans": [[0]]}, {"text": "好", "spans": [[0, 5, "A"]]}]))


def test_label_studio_tasks(save, caplog):
    tasks = [
        {"data": {"text": "跳过了"}, "completions": [annotation(skipped=True)]},
        {"data": {"text": "没人标"}, "annotations": [], "predictions": [annotation(region(0, 2))]},
        {"data": {"text": TEXT}, "annotations": [annotation(region(1, 3), updated_at="2"), annotation(updated_at="1")]},
        {"data": {"text": "好\r\n李雷"}, "annotations": [annotation(region(2, 4))]},
    ]
    assert read_corpus(save(tasks)) == [*EXPECTED, Example("好\r\n李雷", ((3, 5, "PER"),))]
    assert "2 tasks without a finished annotation" in caplog.text
    assert "disagree" in caplog.text


def test_nested_spans(save, caplog):
    path = save([{"text": "北京大学东门", "label": [[0, 2, "LOC"], [0, 4, "ORG"], [0, 6, "FAC"], [4, 6, "GATE"]]}])
    assert read_corpus(path)[0].spans == ((0, 6, "FAC"),)
    assert "3 nested spans" in caplog.text
    assert read_corpus(path, nested="innermost")[0].spans == ((0, 2, "LOC"), (4, 6, "GATE"))
    with pytest.raises(ValueError, match="nested spans, refused"):
        read_corpus(path, strict=True)


@pytest.mark.parametrize(
    ("bad", "unlabelled"),
    [
        ([[0, 2, "A"], [1, 3, "B"]], (0, 3)),
        ([[0, 2, "A"], [0, 2, "B"]], (0, 2)),
        ([[2, 9, "A"]], (0, 3)),
        ([[-1, 1, "A"]], (0, 3)),
        ([[1, 1, "A"]], (0, 3)),
        ([{"start": 0, "end": 2, "label": "A", "text": "韩梅"}], (0, 2)),
        ([{"start": 7, "end": 9, "label": "A", "text": "雷在"}], (1, 3)),
    ],
)
def test_bad_spans(save, bad, unlabelled):
    path = save([{"text": "好", "spans": []}, {"text": "李雷在沪", "spans": [*bad, [3, 4, "LOC"]]}])
    with pytest.raises(ValueError, match=r"(?s)--skip-bad-spans.*file\.txt:2"):
        read_corpus(path)
    assert read_corpus(path, skip_bad_spans=True)[1] == Example("李雷在沪", ((3, 4, "LOC"),), (unlabelled,))


@pytest.mark.parametrize(
    "line",
    [
        '{"text": "好"',
        '{"text": "好"}',
        '{"text": "好", "label": "positive"}',
        '{"text": "好人", "label": ["positive"]}',
        '{"text": "好", "label": [[0.5, 1, "A"]]}',
        '{"text": "\\ud83d", "label": []}',
        '{"tokens": ["好"], "ner_tags": [0]}',
        '{"tokens": ["好"], "ner_tags": ["O", "O"]}',
        '{"text": "好", "ner_tags": ["B-A", "I-A"], "spans": []}',
        '{"text": "好", "ner_tags": ["O"], "unlabelled": [[0, 1]]}',
        '{"text": "好", "label": [[0, 1, true]]}',
        "7",
    ],
)
def test_bad_records_name_their_line(save, line):
    with pytest.raises(ValueError, match=r"file\.txt:3: "):
        read_corpus(save('{"text": "好", "label": []}\n\n' + line))


def test_overlaps_have_a_limit(save):
    with pytest.raises(ValueError, match=r"file\.txt:1: more than 100 spans overlap"):
        read_corpus(save([{"text": "好" * 200, "spans": [[0, end, "A"] for end in range(1, 102)]}]))


def test_tags_as_types_are_reported(save, caplog):
    read_corpus(save([{"text": "李雷", "label": [[0, 1, "B-PER"], [1, 2, "I-PER"]]}]))
    assert "tags such as B-PER as its types" in caplog.text


def test_a_question_mark_leaves_the_rest_unlabelled(save):
    path = save([{"text": "李雷在沪", "label": [[0, 4, "?"], [0, 2, "PER"]]}])
    assert read_corpus(path, strict=True) == [Example("李雷在沪", ((0, 2, "PER"),), ((2, 4),))]
    assert load_corpus(path)[0]["unlabelled"] == [{"start": 2, "end": 4}]


def test_datasets(tmp_path):
    from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

    features = Features({"tokens": List(Value("string")), "ner_tags": List(ClassLabel(names=["O", "B-PER", "I-PER"]))})
    dataset = Dataset.from_dict({"tokens": [list(TEXT)], "ner_tags": [[0, 1, 2, 0, 0]]}, features=features)
    assert load_corpus(dataset).to_list() == [{"text": TEXT, "spans": [{"start": 1, "end": 3, "label": "PER"}]}]
    DatasetDict(train=dataset, test=dataset).save_to_disk(tmp_path / "all")
    dataset.to_parquet(tmp_path / "one.parquet")
    assert read_corpus(tmp_path / "all" / "train") == read_corpus(tmp_path / "one.parquet") == EXPECTED
    with pytest.raises(ValueError, match=r"several splits.*train"):
        read_corpus(tmp_path / "all")


def test_metadata_does_not_hide_the_spans(save):
    records = [{"text": "马云来了", "tags": ["news"], "label": spans} for spans in ([[0, 2, "PER"]], [])]
    assert [example.spans for example in read_corpus(save(records))] == [((0, 2, "PER"),), ()]
    with pytest.raises(ValueError, match=r"file\.txt:1: both"):
        read_corpus(save([records[0] | {"entities": [[0, 1, "LOC"]]}]))


def test_a_selected_space_is_trimmed(save):
    path = save([{"text": "马云 在杭州", "label": [[0, 3, "PER"]]}])
    assert read_corpus(path)[0].spans == ((0, 2, "PER"),)
    with pytest.raises(ValueError, match="white space"):
        read_corpus(path, strict=True)


def test_json_min_gives_a_task_once(save, caplog):
    regions = ([{"start": 0, "end": 2, "text": "长城", "labels": [label]}] for label in ("LOC", "ORG"))
    records = [{"id": 7, "text": "长城", "annotation_id": n, "label": each} for n, each in enumerate(regions, 1)]
    assert [example.spans for example in read_corpus(save(records))] == [((0, 2, "ORG"),)]
    assert "disagree" in caplog.text


def test_a_region_without_a_label_is_refused(save):
    result = [{"value": {"start": 0, "end": 2, "taxonomy": [["LOC"]]}}]
    with pytest.raises(ValueError, match=r"file\.txt:1.*no label"):
        read_corpus(save([{"data": {"text": "长城"}, "annotations": [{"result": result}]}]))


def test_regions_stay_on_their_field(save):
    def task(title, *names):
        results = [{"to_name": name, "value": region(0, 2)} for name in names]
        return {"data": {"title": title, "text": "李雷在沪", "source": "web"}, "annotations": [{"result": results}]}

    spans = ((0, 2, "PER"),)
    assert read_corpus(save([task("李雷传", "title"), task("无题")])) == [Example("李雷传", spans), Example("无题")]
    assert read_corpus(save([task("李雷传", "title", "text")])) == [
        Example("李雷传", spans),
        Example("李雷在沪", spans),
    ]
    assert read_corpus(save([task("无题", "body")])) == [Example("李雷在沪", spans)]
    with pytest.raises(ValueError, match="cannot tell which of the fields"):
        read_corpus(save([task("李雷传", "body")]))


@pytest.mark.parametrize("address", ["/data/upload/3/b.txt", "s3://bucket/b.txt"])
def test_an_address_is_not_annotated(save, address):
    with pytest.raises(ValueError, match='valueType="url"'):
        read_corpus(save([{"data": {"text": address}, "annotations": [annotation(region(0, 2, None))]}]))
