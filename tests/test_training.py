import random

import pytest
import torch
from test_transformer import load_oracle, oracle_logits, random_batch

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.training.batching import token_batches
from ida_nmt.training.ewc import Ewc
from ida_nmt.training.fisher import estimate_fisher
from ida_nmt.training.hardware import fast_fp32_products
from ida_nmt.training.learner import Learner
from ida_nmt.training.loop import Schedule, Trainer
from ida_nmt.training.translation import translation_task


@pytest.fixture
def t5(tiny_models):
    return ModelFolder(str(tiny_models["t5"]), "en", "fr")


def random_fisher(network):
    generator = torch.Generator().manual_seed(0)
    return {name: torch.rand(weight.shape, generator=generator) for name, weight in network.named_parameters()}


def train(network, batches, steps, ewc=None, **schedule):
    schedule = Schedule(steps=steps, checkpoint_interval=steps, lr=1e-2, **schedule)
    Trainer(translation_task(network, 0.1), iter(batches), schedule, ewc).run(lambda metrics: None, lambda: True)
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


@pytest.mark.parametrize("seed", range(5))
def test_batches_hold_every_example_once_and_fit(seed):
    generator = random.Random(seed)
    sizes = [generator.randint(1, 60) for _ in range(3000)] + [500]
    batches = list(token_batches(range(len(sizes)), size=sizes.__getitem__, tokens=200, seed=seed))
    assert sorted(index for batch in batches for index in batch) == list(range(len(sizes)))
    assert all(len(batch) == 1 or sum(sizes[index] for index in batch) <= 200 for batch in batches)
    assert sum(sizes) / len(batches) > 170


def test_fisher_is_the_oracles_mean_squared_gradient(t5):
    batches, oracle = [random_batch(t5, seed) for seed in range(3)], load_oracle(t5.path)
    squares = {name: 0 for name, _ in oracle.named_parameters()}
    for batch in batches:
        oracle.zero_grad()
        torch.nn.functional.cross_entropy(*oracle_logits(oracle, batch)).backward()
        squares = {name: squares[name] + weight.grad**2 / 3 for name, weight in oracle.named_parameters()}
    fisher, raw_mean = estimate_fisher(translation_task(t5.network()), iter(batches), 3)
    assert torch.cat([values.flatten() for values in fisher.values()]).mean().item() == pytest.approx(1)
    for name, parts in t5.family.weight_names(t5.config).items():
        expected = torch.cat([squares[part] for part in parts])
        assert (fisher[name] * raw_mean - expected).norm() <= 1e-3 * expected.norm()


def test_training_equals_clipping_then_the_papers_penalty_then_adam(t5):
    batches, strength = [random_batch(t5, seed) for seed in range(4)], 0.5
    network, plain = t5.network(dropout=0), t5.network(dropout=0)
    fisher = random_fisher(network)
    actual = train(network, batches, 4, Ewc(network, fisher, strength), clip_norm=0.1)

    anchor, optimizer = t5.weights(), torch.optim.Adam(plain.parameters(), lr=1e-2)
    for batch in batches:
        optimizer.zero_grad()
        (plain(batch, 0.1) / sum(len(example.target) for example in batch)).backward()
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.1) > 0.1
        penalties = ((fisher[name] * (weight - anchor[name]) ** 2).sum() for name, weight in plain.named_parameters())
        (strength / 2 * sum(penalties)).backward()
        optimizer.step()
    expected = torch.cat([weight.detach().flatten() for weight in plain.parameters()])
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def test_fp32_products_are_not_rounded():
    first, second = torch.randn(2, 256, 256, generator=torch.Generator().manual_seed(0))
    with fast_fp32_products():
        error = (first @ second - first.double() @ second.double()).abs().max()
    assert error < 1e-3  # in bf16 it would be 0.1


def test_lambda_zero_is_plain_fine_tuning(t5):
    batches, network = [random_batch(t5, seed) for seed in range(3)], t5.network()
    with_ewc = train(network, batches, 3, Ewc(network, random_fisher(network), 0.0))
    assert torch.equal(with_ewc, train(t5.network(), batches, 3))


def test_accumulated_batches_give_the_gradient_of_one_large_batch(t5):
    batch, gradients = random_batch(t5, 0), []
    for parts in [batch], [batch[:2], batch[2:]]:
        network = t5.network(dropout=0)
        Learner(translation_task(network), 1.0, None).backward(parts, seed=(0,))
        gradients.append([weight.grad for weight in network.parameters()])
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("name", ["marian", "marian-unshared"])
def test_marians_start_vector_never_moves(tiny_models, name):
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    network = model.network()
    before = network.target_embedding.detach().clone()
    train(network, (random_batch(model, seed) for seed in range(3)), 3)
    moved = (network.target_embedding != before).any(1)
    assert moved.tolist() == [True] * (len(moved) - 1) + [False]


def test_the_rate_follows_steps_or_the_clock():
    schedule = Schedule(steps=100, checkpoint_interval=1, lr=1, warmup_share=0.1, decay=True, max_seconds=60)
    rates = [schedule.rate(step, 0) for step in range(100)]
    assert rates.index(max(rates)) == 9
    assert 0 < rates[-1] < 0.02
    assert schedule.rate(10, 45) == pytest.approx(0.25)
    constant = Schedule(steps=100, checkpoint_interval=1, lr=1)
    assert {constant.rate(step, 0) for step in range(100)} == {1}


def test_the_inverse_square_root_schedule_is_the_papers():
    schedule = Schedule(steps=10**6, checkpoint_interval=1, lr=1e-3, warmup_steps=4000, inverse_sqrt=True)
    for step in 1, 100, 4000, 16_000, 10**5:
        assert schedule.rate(step - 1, 0) == pytest.approx(0.06325 * min(step**-0.5, step * 4000**-1.5), rel=1e-3)


@pytest.mark.parametrize("name", ["t5", "nllb"])
def test_gradient_checkpointing_changes_no_weight(tiny_models, name):
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    batches, networks = [random_batch(model, seed) for seed in range(4)], [model.network(), model.network()]
    networks[1].compute.checkpointing = True
    calls = []
    networks[1].encoder.layers[0].register_forward_pre_hook(lambda *_: calls.append(1))
    assert torch.equal(*(train(network, batches, 2, accumulate=2) for network in networks))
    assert len(calls) == 2 * len(batches)
