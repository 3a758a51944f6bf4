"""A word-for-word toy language, and tiny models for it."""

import io
import json
import random

import sentencepiece
import torch
import transformers

GENERIC = {
    "the": "le", "cat": "chat", "dog": "chien", "sees": "voit", "red": "rouge", "green": "vert",
    "house": "maison", "and": "et", "eats": "mange", "small": "petit", "bird": "oiseau", "bread": "pain",
}  # fmt: skip
# The domain has words of its own, and takes one generic word in another sense.
DOMAIN = {
    "the": "le", "and": "et", "sees": "voit", "small": "petit", "file": "fichier", "opens": "ouvre",
    "screen": "ecran", "house": "accueil",
}  # fmt: skip

PROJECT = """
model = "base"
source_lang = "en"
target_lang = "fr"
generic = "data/generic"

[domains.ui]
train = "data/ui/train"
dev = "data/ui/dev"
test = "data/ui/test"

[filter]
preset = "none"

[fisher]
steps = 5

[adapt]
lr = 2e-3
decay = true
dropout = 0.05
max_steps = 60
batch_tokens = 200
checkpoint_interval = 30
max_forgetting = 100
"""

SCRATCH_PROJECT = (
    PROJECT.replace('model = "base"', "")
    + """
[prepare]
merges = 70

[train]
arch = "small"
width = 48
layers = 1
dropout = 0
lr = 8e-3
warmup_steps = 60
batch_tokens = 400
max_steps = 400
checkpoint_interval = 100
precision = "fp32"
"""
)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_pairs(prefix, pairs):
    for side, language in enumerate(("en", "fr")):
        write(prefix.with_name(f"{prefix.name}.{language}"), "".join(f"{pair[side]}\n" for pair in pairs))
    return prefix


def sentences(words, count, seed, lengths=(4, 7)):
    generator = random.Random(seed)
    sources = [generator.choices(list(words), k=generator.randint(*lengths)) for _ in range(count)]
    return [(" ".join(source), " ".join(words[word] for word in source)) for source in sources]


def prose(words, count, seed):
    """Sentences as people write them, some with a number."""
    generator, pairs = random.Random(seed), []
    for pair in sentences(words, count, seed):
        place, inserted = generator.randint(1, 3), generator.choice([",", ",", f" {generator.randint(1, 9)}"])
        split = (text.capitalize().split() for text in pair)
        pairs.append(tuple(f"{' '.join(side[:place])}{inserted} {' '.join(side[place:])}." for side in split))
    return pairs


def write_prose_corpora(folder):
    """The domain needs letters, ü and z, that the generic text lacks."""
    write_corpora(folder, prose, GENERIC | {"house": "accueil", "bread": "züg", "dog": "loup"})


def write_corpora(folder, sentences=sentences, domain=DOMAIN):
    for name, words in ("generic", GENERIC), ("ui", domain):
        for split, count in ("train", 3000 if name == "generic" else 600), ("dev", 60), ("test", 60):
            write_pairs(folder / name / split, sentences(words, count, name + split))


def _train_pieces(path, sides, **options):
    pairs = sentences(GENERIC, 300, 0) + sentences(DOMAIN, 300, 1)
    lines = [pair[side] for pair in pairs for side in sides] + ["translate English to French:"]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=90,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(id_) for id_ in range(len(processor))]


def _save(model, folder, shake):
    with torch.no_grad():
        for weight in model.parameters():  # fresh biases and norms are all 0 or 1, which would hide a mix-up
            if shake and weight.requires_grad and weight.dim() == 1:
                weight.add_(torch.randn_like(weight), alpha=0.1)
    model.save_pretrained(folder)
    return folder


def write_marian(folder, codes=(), languages=("en", "fr"), shake=True, **config):
    folder.mkdir(parents=True)
    pieces = _train_pieces(folder / "source.spm", [0]) + _train_pieces(folder / "target.spm", [1])
    tokens = list(dict.fromkeys(["</s>", "<unk>", *codes, *sorted(set(pieces) - {"<s>"})]))
    size = config.pop("vocab_size", len(tokens) + 1)
    tokens += [f"unused{number}" for number in range(size - len(tokens) - 1)] + ["<pad>"]
    write(folder / "vocab.json", json.dumps({token: id_ for id_, token in enumerate(tokens)}))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    tokenizer = transformers.MarianTokenizer(*files, source_lang=languages[0], target_lang=languages[1])
    tokenizer.save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 96}
    settings = {f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in sizes.items()}
    settings |= {
        "d_model": 64,
        "max_position_embeddings": 64,
        "init_std": 0.08,
        "activation_function": "swish",
    }
    ids = {"pad_token_id": size - 1, "decoder_start_token_id": size - 1, "eos_token_id": 0}
    torch.manual_seed(0)
    model = transformers.MarianMTModel(
        transformers.MarianConfig(
            vocab_size=size, scale_embedding=True, forced_eos_token_id=0, **ids, **settings | config
        )
    )
    if shake:
        model.final_logits_bias.normal_(std=0.1)
    return _save(model, folder, shake)


def write_t5(folder, untied=False, **config):
    folder.mkdir(parents=True)
    pieces = _train_pieces(folder / "spiece.model", [0, 1], pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(
            **{
                "d_model": 32,
                "d_kv": 12,
                "num_heads": 3,
                "d_ff": 48,
                "num_layers": 2,
                "num_decoder_layers": 3,
            },
            **{"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12},
            vocab_size=len(pieces),
            decoder_start_token_id=0,
            task_specific_params={"translation_en_to_fr": {"prefix": "translate English to French: "}},
            tie_word_embeddings=not untied,
            **config,
        )
    )
    if untied:
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) / 4)
    return _save(model, folder, shake=True)


def write_m2m100(folder, nllb, **config):
    folder.mkdir(parents=True)
    model = folder / "sentencepiece.bpe.model"
    pieces = _train_pieces(model, [0, 1], model_type="bpe")
    ids = {piece: id_ for id_, piece in enumerate(dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *pieces]))}
    if nllb:
        splits = ((piece[:cut], piece[cut:]) for piece in pieces for cut in range(1, len(piece)))
        merges = [split for split in splits if set(split) <= ids.keys()]
        codes = ["arb_Arab", "arb_Latn", "ary_Arab", "eng_Latn", "fra_Latn", "zho_Hans", "zho_Hant"]
        tokenizer = transformers.NllbTokenizer(ids, merges, extra_special_tokens=codes)
        model.unlink()
    else:
        tokenizer = transformers.M2M100Tokenizer(str(write(folder / "vocab.json", json.dumps(ids))), str(model))
    tokenizer.save_pretrained(folder)
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 48, "layerdrop": 0.0}
    settings = {f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in sizes.items()}
    settings |= {"d_model": 32, "vocab_size": len(ids) + (10 if nllb else 108), "init_std": 0.08}
    torch.manual_seed(0)
    network = transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(**settings | config))
    return _save(network, folder, shake=True)


def write_tiny_models(root):
    deep = {"encoder_layers": 2, "decoder_layers": 3, "activation_function": "relu"}
    return {
        "t5": write_t5(root / "t5"),
        "t5-gated": write_t5(root / "t5-gated", untied=True, feed_forward_proj="gated-gelu"),
        "m2m100": write_m2m100(root / "m2m100", nllb=False),
        "nllb": write_m2m100(root / "nllb", nllb=True),
        "marian": write_marian(root / "marian", shake=False),
        "marian-deep": write_marian(root / "marian-deep", **deep),
        "marian-unshared": write_marian(root / "marian-unshared", share_encoder_decoder_embeddings=False),
    }
