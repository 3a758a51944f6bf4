from pathlib import Path

import pytest

import ida_nmt
from ida_nmt.corpus.typography import Typography
from ida_nmt.stages.adaptation import plan
from ida_nmt.stages.adaptation.validation import Validation

FRENCH = ["« C'est l'été », dit-elle."] * 20
GERMAN = ["Er sagte „ja“ und ging."] * 20
STRAIGHT = ['She said "it’s late" and left.'] * 20


@pytest.mark.parametrize(
    ("sample", "text", "expected"),
    [
        (FRENCH, '"Oui", dit l’homme ("très" bas).', "« Oui », dit l'homme (« très » bas)."),
        (FRENCH, "“Oui” et «non» et « peut-être »", "« Oui » et « non » et « peut-être »"),
        (FRENCH, "la fin d'une citation.\"", "la fin d'une citation. »"),
        (FRENCH, "un \" isolé, 5'10 et 'ceci'", "un \" isolé, 5'10 et 'ceci'"),
        (GERMAN, 'Ein "Test" und »noch einer«.', "Ein „Test“ und „noch einer“."),
        (STRAIGHT, "« Don't » she said.", '"Don’t" she said.'),
        (FRENCH[:5], '"Oui", dit l’homme.', '"Oui", dit l’homme.'),
        (FRENCH + GERMAN + STRAIGHT, "“Oui”", "“Oui”"),
    ],
)
def test_marks_follow_the_samples_habits(sample, text, expected):
    typography = Typography(sample)
    assert typography.apply(text) == expected
    assert typography.apply(expected) == expected


@pytest.mark.parametrize(("keep", "expected"), [(True, "le « chat »"), (False, 'le "chat"')])
def test_only_generic_targets_are_rewritten(project, monkeypatch, keep, expected):
    for name in "generic", "ui":
        for language, line in ("en", 'the "cat"\n'), ("fr", 'le "chat"\n'):
            with Path(f"data/{name}/train.{language}").open("a") as file:
                file.write(line)
    seen, encode_pairs = {}, plan.encode_pairs

    def spy(name, pairs, *rest):
        seen[name] = [target for source, target in pairs if source == 'the "cat"']
        return encode_pairs(name, pairs, *rest)

    monkeypatch.setattr(plan, "encode_pairs", spy)
    # The toy vocabulary has no quotation marks, so they would be masked.
    monkeypatch.setattr(plan, "as_the_model_reads", lambda pairs, model: [pair[:2] for pair in pairs])
    monkeypatch.setattr(Validation, "base_typography", lambda self: Typography(FRENCH))
    ida_nmt.adapt(keep_typography=keep, max_steps=100, max_minutes=1e-4, max_forgetting="off", ewc_lambda=0)
    assert seen == {"ui": ['le "chat"'], "generic": [expected]}
