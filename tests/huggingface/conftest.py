import pytest
from huggingface import toy


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A finished Trainer, whose model is saved in its output_dir."""
    trainer = toy.new_trainer(toy.new_model(), tmp_path_factory.mktemp("toy"), num_train_epochs=8)
    trainer.train()
    trainer.save_model()
    return trainer


@pytest.fixture(scope="session")
def checkpoint(trained):
    return trained.args.output_dir
