"""The bare training loop for targets that Trainer's collator and loss do not cover."""

import torch
from tqdm import trange

from wc_lstm_hf.training.encoding import SimilarLengthSampler

BATCH_SIZE, WARM_UP_STEPS = 32, 200


def optimise(module, loss_of, lengths, epochs, learning_rate, weight_decay, report):
    """AdamW on `loss_of(indices)` for batches of similar length. `report()` describes each finished epoch."""
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, learning_rate, weight_decay=weight_decay, fused=True)
    sampler = SimilarLengthSampler(lengths, BATCH_SIZE, seed=0)
    batches = torch.utils.data.BatchSampler(sampler, BATCH_SIZE, drop_last=False)
    steps = epochs * len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
    )
    for epoch in (progress := trange(epochs)):
        sampler.set_epoch(epoch)
        for indices in batches:
            loss_of(indices).backward()
            torch.nn.utils.clip_grad_norm_(parameters, 5)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        progress.set_postfix_str(report())
