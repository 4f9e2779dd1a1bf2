from copy import deepcopy

import pytest
import torch

from wc_lstm_hf import build_model
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training.adversarial import clean_and_adversarial
from wc_lstm_hf.training.encoding import collate, encode_examples
from wc_lstm_hf.training.recipes import Recipe
from wc_lstm_hf.training.trainer import RecipeTrainer, training_arguments

EXAMPLES = [Example("南京市长江大桥", (Span(0, 3, "LOC"),)), Example("在长江", (Span(1, 3, "LOC"),))]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


def small_model(**settings):
    torch.manual_seed(0)
    texts = [example.text for example in EXAMPLES]
    model, tokenizer = build_model(texts, ["LOC"], lexicon=["南京", "长江"], hidden_size=8, dropout=0, **settings)
    return model, encode_examples(EXAMPLES, tokenizer.vocabulary, model.labels)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("shape", [{}, {"both_word_ends": True}, {"strategy": "none"}])
def test_the_second_pass_moves_each_sentence_uphill_by_the_given_size(shape, frozen, device):
    model, dataset = small_model(freeze_char_embeddings=frozen, freeze_word_embeddings=frozen, **shape)
    batch = {name: values.to(device) for name, values in collate(dataset).items()}
    model.to(device).train()
    inputs, losses = [], []
    model.wc_lstm.forward_lstm.register_forward_pre_hook(lambda _, values: inputs.append(values[0].detach()))

    def step():
        losses.append(model(**batch).loss)
        losses[-1].backward()
        return losses[-1]

    assert clean_and_adversarial(model.wc_lstm.inputs_tap, 0.05, step) == sum(losses)
    assert losses[1] > losses[0]
    for example, change in zip(EXAMPLES, inputs[1] - inputs[0], strict=True):
        assert change[: len(example.text)].square().mean().sqrt().item() == pytest.approx(0.05, rel=1e-3)
        assert not change[len(example.text) :].any()
    assert step() == losses[0]  # no hook is left


def test_accumulated_batches_take_the_step_of_one_large_batch(tmp_path):
    untrained, dataset = small_model()

    def trained(adversarial, batch_size):
        model, recipe = deepcopy(untrained), Recipe(3, batch_size, adversarial=adversarial, bfloat16=False)
        arguments = training_arguments(recipe, tmp_path, 0, "cpu", chooses_epoch=False)
        arguments.gradient_accumulation_steps = len(dataset) // batch_size
        RecipeTrainer(model, arguments, recipe, dataset, [7, 3], collate).train()
        return model.classifier.weight

    torch.testing.assert_close(trained(0.3, 1), trained(0.3, 2))
    assert (trained(0.3, 2) - trained(0, 2)).abs().max() > 1e-3
