"""Fine-tune with the stock Trainer and collator.

python examples/finetune_with_trainer.py examples/data/train.bio examples/data/dev.bio my-model
"""

import sys

from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
)

from wc_lstm_hf import encode_dataset, load_corpus, pretrained_path
from wc_lstm_hf.models.schemes import bio_labels
from wc_lstm_hf.training.metrics import seqeval_metrics
from wc_lstm_hf.training.trainer_card import ModelCardCallback

train_file, dev_file, output = sys.argv[1:]
train, dev = load_corpus(train_file), load_corpus(dev_file)
labels = bio_labels(sorted({span["label"] for spans in train["spans"] for span in spans}))

start = pretrained_path("start")
tokenizer = AutoTokenizer.from_pretrained(start)
model = AutoModelForTokenClassification.from_pretrained(start, id2label=dict(enumerate(labels)))

arguments = TrainingArguments(
    output,
    num_train_epochs=3,
    learning_rate=0.005,  # the Trainer's default suits BERT, and is a hundred times too small for an LSTM
    train_sampling_strategy="group_by_length",
    eval_strategy="epoch",
    save_strategy="epoch",
    save_total_limit=1,
    load_best_model_at_end=True,
    metric_for_best_model="f1",
)
trainer = Trainer(
    model,
    arguments,
    train_dataset=encode_dataset(train, tokenizer, labels),
    eval_dataset=encode_dataset(dev, tokenizer, labels),
    processing_class=tokenizer,
    data_collator=DataCollatorForTokenClassification(tokenizer),
    compute_metrics=seqeval_metrics(model.config.id2label),
)
trainer.add_callback(ModelCardCallback(trainer))  # for trainer.push_to_hub(), use CardTrainer in place of Trainer
trainer.train()
trainer.save_model()
