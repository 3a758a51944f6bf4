"""Our network against the one in transformers."""

import numpy as np
import pytest
import torch
import toy
import transformers
from torch.nn.utils.rnn import pad_sequence

from ida_nmt.checkpoints.folder import ModelFolder
from ida_nmt.models.compute import Compute
from ida_nmt.models.transformer import loss, sparse_relu
from ida_nmt.models.transformer.network import Example

TINY = ["t5", "t5-gated", "marian", "marian-deep", "marian-unshared", "m2m100", "nllb"]
PAIRS = [
    (
        "The committee met on Tuesday and, after a long debate, adopted the report.",
        "Le comité a adopté le rapport.",
    ),
    ("Yes.", "Oui, bien sûr, nous viendrons tous ensemble demain matin avant le lever du soleil."),
    ("Save the file", "Enregistrer le fichier"),
]


def encode(model, pairs):
    sources, targets = zip(*pairs, strict=True)
    encoded = model.tokenizer.encode_sources(sources), model.tokenizer.encode_targets(targets)
    return [Example(*sides) for sides in zip(*encoded, strict=True)]


def random_batch(model, seed, size=9):
    generator = np.random.default_rng(seed)

    def sentence():
        # To transformers, M2M100's id 1 is padding, which has no position.
        return generator.integers(2, model.config.target_vocab_size - 1, size=generator.integers(1, 30))

    return [Example(sentence(), sentence()) for _ in range(size)]


def load_oracle(path, **options):
    return transformers.AutoModelForSeq2SeqLM.from_pretrained(path, attn_implementation="eager", **options)


def oracle_logits(oracle, batch):
    sources, labels = (
        pad_sequence([torch.tensor(ids) for ids in side], batch_first=True, padding_value=-100)
        for side in zip(*(example[:2] for example in batch), strict=True)
    )
    logits = oracle(input_ids=sources.clamp(min=0), attention_mask=sources >= 0, labels=labels).logits
    return logits[labels >= 0], labels[labels >= 0]


def assert_same_logits(model, batch, tolerance=2e-5):
    with torch.no_grad():
        expected, _ = oracle_logits(load_oracle(model.path), batch)
        actual = model.network().eval().logits(batch)
    assert (actual - expected).abs().max() <= tolerance * expected.abs().max()


def assert_same_gradients(model, batch, smoothing=0.0, dtype=torch.float32, tolerance=2e-4, training=False):
    oracle, network = load_oracle(model.path).train(training), model.network().train(training)
    logits, labels = oracle_logits(oracle, batch)
    if model.config.frozen_id is not None:  # Marian's pad is the last id, and stays out of our softmax
        logits = logits[:, :-1]
    if model.config.forced_tokens:
        labels[np.cumsum([0, *(len(example.target) for example in batch[:-1])])] = -100
    expected = torch.nn.functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing)
    expected.backward()
    network.compute.dtype = dtype
    actual = network(batch, smoothing)
    actual.backward()
    assert actual.item() == pytest.approx(expected.item(), rel=tolerance)

    theirs = dict(oracle.named_parameters(remove_duplicate=False))
    names = model.family.weight_names(model.config)
    for name, weight in network.named_parameters():
        gradient = torch.cat([theirs[part].grad for part in names[name]])
        assert (weight.grad - gradient).norm() <= tolerance * gradient.norm(), name


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize("seed", range(2))
def test_logits_equal_the_oracles(tiny_models, name, seed):
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    assert_same_logits(model, random_batch(model, seed))


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_gradients_equal_the_oracles(tiny_models, name, smoothing, monkeypatch):
    monkeypatch.setitem(loss._PRODUCT_ROWS, torch.float32, 40)  # several chunks, the last one short
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    assert_same_gradients(model, random_batch(model, 2), smoothing)


@pytest.mark.parametrize("name", ["t5", "marian-deep"])
def test_sparse_relu_gives_the_same_gradients(tiny_models, name, monkeypatch):
    monkeypatch.setitem(sparse_relu._BREAK_EVEN, torch.float32, 1.0)
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    assert_same_gradients(model, random_batch(model, 3))


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize("sparse", [False, True])
def test_bf16_gradients_are_close(tiny_models, name, sparse, monkeypatch):
    monkeypatch.setitem(sparse_relu._BREAK_EVEN, torch.bfloat16, float(sparse))
    monkeypatch.setitem(loss._PRODUCT_ROWS, torch.bfloat16, 32)  # so that a chunk holds only filler rows
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    assert_same_gradients(model, random_batch(model, 4), 0.1, torch.bfloat16, tolerance=0.15)


@pytest.mark.parametrize("name", ["t5", "t5-gated", "marian-deep"])
@pytest.mark.parametrize("sparse", [False, True])
def test_dropout_acts_where_the_oracles_does(tiny_models, name, sparse, monkeypatch):
    """With masks that keep everything, each dropout is a scaling that both sides must apply alike."""
    monkeypatch.setitem(sparse_relu._BREAK_EVEN, torch.float32, float(sparse))
    monkeypatch.setattr(Compute, "keep_mask", lambda self, like, rate: torch.ones_like(like))
    monkeypatch.setattr(torch.nn.functional, "dropout", lambda x, p, training, inplace=False: x / (1 - p))
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    assert_same_gradients(model, random_batch(model, 5), training=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_dropout_masks_have_the_rate_and_follow_the_seed(dtype):
    compute, like = Compute(), torch.empty(999, 1001, dtype=dtype)
    masks = []
    for seed in 1, 1, 2:
        compute.seed(seed, 0)
        masks.append(compute.keep_mask(like, 0.1))
    assert masks[0].float().mean().item() == pytest.approx(0.9, abs=0.002)
    assert torch.equal(masks[0], masks[1])
    assert (masks[0] * masks[2]).float().mean().item() == pytest.approx(0.81, abs=0.002)


@pytest.mark.parametrize("name", ["t5", "marian"])
def test_no_tensor_is_left_on_the_cpu_when_the_network_is_elsewhere(tiny_models, name):
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    network = model.network().eval().to("meta")
    network(random_batch(model, 6), 0.1).backward()
    assert all(weight.grad.is_meta for weight in network.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", TINY)
def test_cuda_gives_the_cpus_gradients(tiny_models, name):
    model = ModelFolder(str(tiny_models[name]), "en", "fr")
    networks = model.network().eval(), model.network().eval().cuda()
    for network in networks:
        network(random_batch(model, 7), 0.1).backward()
    for on_cpu, on_gpu in zip(*(network.parameters() for network in networks), strict=True):
        assert (on_cpu.grad - on_gpu.grad.cpu()).norm() <= 1e-3 * on_cpu.grad.norm()


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_real_t5(name, tmp_path):
    model = ModelFolder(name, "en", "fr")
    batch = encode(model, PAIRS)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.path)
    expected = tokenizer([model.prefix + source for source, _ in PAIRS], text_target=[pair[1] for pair in PAIRS])
    assert [example[:2] for example in batch] == list(zip(expected.input_ids, expected.labels, strict=True))
    assert_same_logits(model, batch)
    assert_same_gradients(model, batch, tolerance=1e-3)

    model.save(tmp_path, model.weights(), {})
    with torch.no_grad():
        before, after = (oracle_logits(load_oracle(path), batch)[0] for path in (model.path, tmp_path))
    assert torch.equal(before, after)


def test_marian_in_the_shape_of_opus_mt(tmp_path):
    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    shape = {f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in sizes.items()}
    folder = toy.write_marian(
        tmp_path / "opus", vocab_size=59514, d_model=512, max_position_embeddings=512, init_std=0.02, **shape
    )
    model = ModelFolder(str(folder), "en", "fr")
    assert_same_logits(model, encode(model, PAIRS))
