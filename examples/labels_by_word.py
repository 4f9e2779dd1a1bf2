"""Fine-tune on words and their tags, with a label on each word's first token, as in Hugging Face's task guide.

python examples/labels_by_word.py my-model
"""

import sys

from datasets import Dataset
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
)

from wc_lstm_hf import pretrained_path

LABELS = ["O", "B-PER", "I-PER", "B-PRODUCT", "I-PRODUCT"]
SENTENCES = {
    "王芳 订购 了 无线 耳机 。": "B-PER O O B-PRODUCT I-PRODUCT O",
    "李明 买 了 一 台 咖啡机 。": "B-PER O O O O B-PRODUCT O",
    "这 台 打印机 是 张 伟 的 。": "O O B-PRODUCT O B-PER I-PER O O",
}

start = pretrained_path("start")
tokenizer = AutoTokenizer.from_pretrained(start)
model = AutoModelForTokenClassification.from_pretrained(start, id2label=dict(enumerate(LABELS)))


def encode(words: list[str], tags: list[str]) -> dict:
    inputs = tokenizer(words, is_split_into_words=True)  # its `inside_word` tells the model where words continue
    tokens = zip(inputs.word_ids(), inputs["inside_word"], strict=True)
    return {**inputs, "labels": [-100 if inside else LABELS.index(tags[word]) for word, inside in tokens]}


trainer = Trainer(
    model,
    TrainingArguments(sys.argv[1], num_train_epochs=30, learning_rate=0.005, save_strategy="no"),
    train_dataset=Dataset.from_list([encode(words.split(), tags.split()) for words, tags in SENTENCES.items()]),
    processing_class=tokenizer,
    data_collator=DataCollatorForTokenClassification(tokenizer),
)
trainer.train()
trainer.save_model()
