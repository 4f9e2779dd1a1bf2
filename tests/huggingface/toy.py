"""A small WC-LSTM under the stock Trainer. As a script, it is the run that the tests kill or distribute."""

import sys
from pathlib import Path

from datasets import Dataset
from transformers import DataCollatorForTokenClassification, Trainer, TrainerCallback, TrainingArguments, set_seed

from wc_lstm_hf import WCLSTMConfig, WCLSTMForTokenClassification, WCLSTMTokenizer
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.schemes import bio_labels, spans_to_tags
from wc_lstm_hf.training.metrics import seqeval_metrics
from wc_lstm_hf.training.trainer_card import ModelCardCallback

TRAIN, DEV = (read_corpus(Path(__file__).parents[2] / "examples" / "data" / f"{name}.bio") for name in ("train", "dev"))
LABELS = bio_labels(["PER", "LOC", "ORG"])  # not in alphabetical order, in which label2id is saved
WORDS = ["北京", "上海", "杭州", "南京", "南京市", "京市", "公司", "银行", "大学", "医院", "研究", "研究所", "工作"]
TOKENIZER = WCLSTMTokenizer.from_corpus([example.text for example in TRAIN], WORDS)
# Every step sees the same 16 sentences, so however they are shared out, the weights must come out the same.
WHOLE_BATCH_SGD = {"examples": TRAIN[:16], "max_steps": 3, "optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0}
INTERRUPTIBLE = {"max_steps": 18, "save_strategy": "steps", "save_steps": 5}


def new_model(**settings):
    set_seed(0)
    sizes = {"char_embedding_size": 16, "word_embedding_size": 8, "hidden_size": 16, "attention_size": 8}
    defaults = {"id2label": dict(enumerate(LABELS)), "dropout": 0.1, **sizes}
    return WCLSTMForTokenClassification(WCLSTMConfig(**TOKENIZER.config_fields(), **defaults | settings))


def encode(examples, labels=LABELS):
    def row(example):
        tags = spans_to_tags(example.spans, len(example.text))
        return {"text": example.text, **TOKENIZER(example.text), "labels": [labels.index(tag) for tag in tags]}

    return Dataset.from_list([row(example) for example in examples])


def new_trainer(model, folder, examples=TRAIN, dev=DEV, kind=Trainer, **arguments):
    defaults = {"learning_rate": 0.03, "per_device_train_batch_size": 16, "save_strategy": "no", "disable_tqdm": True}
    labels = list(model.config.id2label.values())
    return kind(
        model,
        TrainingArguments(str(folder), use_cpu=True, **defaults | arguments),
        train_dataset=encode(examples, labels),
        eval_dataset=encode(dev, labels),
        processing_class=TOKENIZER,
        data_collator=DataCollatorForTokenClassification(TOKENIZER),
        compute_metrics=seqeval_metrics(model.config.id2label),
    )


class WaitToBeKilled(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        if state.global_step == 7:
            print("waiting", flush=True)
            sys.stdin.read()


if __name__ == "__main__":
    task, folder = sys.argv[1:]
    if task == "interrupted":
        trainer = new_trainer(new_model(), folder, **INTERRUPTIBLE)
        trainer.add_callback(WaitToBeKilled())
    else:
        model = new_model(dropout=0.0, strategy="attention")
        trainer = new_trainer(model, folder, per_device_train_batch_size=8, ddp_backend="gloo", **WHOLE_BATCH_SGD)
        trainer.add_callback(ModelCardCallback(trainer))
        assert trainer.args.world_size == 2
    trainer.train()
    trainer.save_model()
