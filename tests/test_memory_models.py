import itertools

import numpy as np
import pytest
import torch
from plain_rnn import PlainMemoryRnn

import ida_nmt
from ida_nmt.models.memory import growth
from ida_nmt.models.memory.classifier import LabelledExample
from ida_nmt.models.memory.config import Column, MemoryConfig
from ida_nmt.models.memory.padding import Padded
from ida_nmt.models.memory.search import beam_search
from ida_nmt.models.transformer.network import Example
from ida_nmt.text.special import END_ID
from ida_nmt.training.gradient import Task
from ida_nmt.training.loop import Schedule, Trainer

CPU = torch.device("cpu")
BOTH_MODELS = pytest.mark.parametrize("labels", [3, 0], ids=["classifier", "seq2seq"])


def network_of(labels, cell="lstm", slots=(7,), words=20):
    column = Column(vocab_size=words, hidden=6, slots=slots)
    sizes = {"width": 5, "embedding_width": 4, "dropout": 0.1, "trained_length": 50}
    network = growth.grown({}, MemoryConfig(cell=cell, labels=labels, columns=(column,), **sizes), seed=0)
    with torch.no_grad():
        for weight in network.parameters():  # far from zero, so that attention is not even
            weight.mul_(3)
    return network.eval()


def batch_of(labels, seed=0, words=20):
    generator = np.random.default_rng(seed)
    pairs = [[generator.integers(4, words, generator.integers(1, 9)) for _ in range(2)] for _ in range(6)]
    return [LabelledExample(*pair, index % 3) if labels else Example(*pair) for index, pair in enumerate(pairs)]


def train(network, labels):
    task = Task(network=network, summed_loss=network, count=len, seed_dropout=network.compute.seed)
    batches = (batch_of(labels, seed, network.config.source_vocab_size) for seed in itertools.count())
    Trainer(task, batches, Schedule(steps=5, checkpoint_interval=5, lr=0.05)).run(lambda _: None, lambda: True)
    return network.eval()


@pytest.mark.parametrize("cell", ["lstm", "gru"])
@pytest.mark.parametrize("seed", range(3))
def test_the_fast_cell_is_the_slides_in_values_attention_and_gradients(cell, seed):
    torch.manual_seed(seed)
    fast, sentences = network_of(3, cell).columns[0].encoder, [example.source for example in batch_of(3, seed)]
    batch, plain = Padded(sentences, CPU), [PlainMemoryRnn(fast, direction) for direction in (0, 1)]
    inputs = torch.randn(*batch.ids.shape, 4, requires_grad=True)
    states = fast(inputs, batch)
    expected, attention = torch.zeros_like(states), [[], []]
    for (row, sentence), direction in itertools.product(enumerate(sentences), (0, 1)):
        order = list(range(len(sentence)))[:: 1 - 2 * direction]
        some, weights = plain[direction](inputs[row, order][None])
        expected[row, order, direction] = some[0]
        attention[direction].append(torch.cat(weights)[order])
    torch.testing.assert_close(states, expected)
    torch.testing.assert_close(fast.attention(states, batch), torch.stack(list(map(torch.cat, attention))))

    pull = torch.randn_like(states)
    gradients = []
    for outcome in states, expected:
        inputs.grad = None
        outcome.backward(pull)
        gradients.append(inputs.grad)
    torch.testing.assert_close(*gradients)
    for direction, oracle in enumerate(plain):
        ours = {name: weight.grad[direction] for name, weight in fast.named_parameters()}
        pairs = [
            (torch.cat([ours["input_weight"], ours["content_weight"]], 2), oracle.cell.weight_ih.grad),
            (ours["state_weight"], oracle.cell.weight_hh.grad),
            (ours["input_bias"], oracle.cell.bias_ih.grad),
            (ours["keys"], oracle.keys.grad),
            (ours["values"], oracle.values.grad),
            *([(ours["candidate_bias"], oracle.cell.bias_hh.grad[-6:])] if cell == "gru" else []),
        ]
        for actual, wanted in pairs:
            torch.testing.assert_close(actual.flatten(), wanted.flatten(), atol=1e-4, rtol=1e-4)


@BOTH_MODELS
@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_bf16_gradients_are_close(labels, cell):
    network, gradients = network_of(labels, cell), []
    for network.compute.dtype in torch.float32, torch.bfloat16:
        parts = torch.autograd.grad(network(batch_of(labels)), network.parameters())
        gradients.append(torch.cat([part.flatten() for part in parts]))
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.15 * gradients[0].norm()


def test_without_slots_it_is_torchs_lstm():
    fast, oracle, inputs = network_of(3, slots=()).columns[0].encoder, torch.nn.LSTM(4, 6), torch.randn(5, 4)
    weights = fast.input_weight[0].flatten(0, 1), fast.state_weight[0].flatten(0, 1), fast.input_bias[0].flatten()
    oracle.load_state_dict(dict(zip(oracle.state_dict(), (*weights, torch.zeros(24)), strict=True)))
    torch.testing.assert_close(fast(inputs[None], Padded([range(5)], CPU))[0, :, 0], oracle(inputs)[0])


@BOTH_MODELS
@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_padding_changes_nothing(labels, cell):
    network, batch = network_of(labels, cell), batch_of(labels)
    torch.testing.assert_close(network.logits(batch), torch.cat([network.logits([example]) for example in batch]))
    together = torch.autograd.grad(network(batch), network.parameters())
    alone = torch.autograd.grad(sum(network([example]) for example in batch), network.parameters())
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-4)


@BOTH_MODELS
def test_growth_keeps_every_weight_and_pads_fisher_with_zeros(labels):
    old, batch = network_of(labels), batch_of(labels)
    assert torch.equal(growth.grown(old.state_dict(), old.config.grown(), 1).eval().logits(batch), old.logits(batch))
    config = old.config.grown(words=3, hidden=2, slots=4)
    new = growth.grown(old.state_dict(), config, 1)
    fisher = growth.padded({name: torch.ones_like(weight) for name, weight in old.named_parameters()}, config)
    for name, weight in new.named_parameters():
        assert torch.equal(weight[fisher[name] == 1], old.get_parameter(name).flatten())
        assert weight[fisher[name] == 0].all()

    # If the new units are silent, the old weights must compute what they did: each stayed in its own role.
    wider = growth.build(old.config.grown(hidden=2)).eval()
    wider.load_state_dict(growth.padded(old.state_dict(), wider.config))
    torch.testing.assert_close(wider.logits(batch), old.logits(batch))


@BOTH_MODELS
def test_frozen_weights_stay_and_new_ones_move(labels):
    old = network_of(labels)
    new = growth.grown(old.state_dict(), old.config.grown(words=3, slots=4), 1)
    growth.freeze(new, old.state_dict())
    keys = new.columns[0].encoder.keys.detach().clone()
    for name, weight in train(new, labels).named_parameters():
        assert torch.equal(weight[tuple(map(slice, old.get_parameter(name).shape))], old.get_parameter(name))
    assert (new.columns[0].encoder.keys[:, 7:] != keys[:, 7:]).all()


@BOTH_MODELS
def test_a_progressive_column_forgets_nothing_and_feeds_the_next(labels):
    old, batch = network_of(labels), batch_of(labels)
    new = train(growth.grown(old.state_dict(), old.config.grown(words=3, column=True), 1), labels)
    second = new.logits(batch)
    new.depth = 1
    assert torch.equal(new.logits(batch), old.logits(batch))
    new.depth = 2
    new.columns[0].encoder.values.zero_()
    assert not torch.allclose(new.logits(batch), second, atol=1e-4)


def test_more_hidden_units_match_the_weights_of_more_slots():
    column = Column(vocab_size=1000, hidden=300, slots=(300,))
    config = MemoryConfig(
        cell="lstm", width=300, embedding_width=300, labels=3, columns=(column,), dropout=0, trained_length=9
    )
    sizes = [growth.count_weights(each) for each in (config, config.grown(slots=500))]
    assert sizes[1] - sizes[0] == 2 * 500 * 600
    matched = growth.count_weights(config.grown(hidden=growth.hidden_units_like(config, 500)))
    assert matched == pytest.approx(sizes[1], abs=0.02 * (sizes[1] - sizes[0]))


def test_a_wide_beam_finds_the_best_of_all_short_sentences():
    network, sources = network_of(0, words=7), [[4, 5, END_ID], [6, END_ID]]
    candidates = [[*words, END_ID] for length in (1, 2) for words in itertools.product((4, 5, 6), repeat=length)]
    for source, beam in zip(sources, beam_search(network, sources, 39, 3), strict=True):

        def mean_log_probability(target, source=source):
            return network.logits([Example(source, target)]).log_softmax(1)[range(len(target)), target].mean()

        assert [ids for ids in beam if ids[-1] == END_ID] == sorted(candidates, key=mean_log_probability, reverse=True)


@pytest.mark.parametrize(
    "options", [{}, {"slots": 2, "new_slots": 2, "sigma": 1.0}, {"slots": 60, "new_slots": 3, "hidden": 8}]
)
def test_theorem_1_follows_its_formula(options):
    result = ida_nmt.memory_theorem(trials=8000, **options)
    assert result["memory_error"] / result["state_error"] == pytest.approx(result["predicted_ratio"], rel=0.06)
    assert result["predicted_ratio"] <= 0.5
    expected = options.get("hidden", 32) * 16 * options.get("sigma", 0.5) ** 4
    assert result["state_error"] == pytest.approx(expected, rel=0.05)
