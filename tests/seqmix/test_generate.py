import dataclasses
import io

import jax
import numpy as np
import pytest

from mixcct_jax import InputError, LossConfig, SeqMixConfig
from mixcct_jax.batches.draw import Sampler
from mixcct_jax.encoder import Encoder
from mixcct_jax.seqmix.fit import Fit
from mixcct_jax.seqmix.generate import SeqMix, load_lexicon
from mixcct_jax.seqmix.lexicon import Lexicon
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.text.tags import label_names, to_tags, with_tags
from mixcct_jax.text.write import write_jsonl, write_record
from mixcct_jax.training.examples import tagged_windows
from mixcct_jax.training.methods import SUPERVISED
from mixcct_jax.training.step import gradient
from tests import tiny

VARIANTS = ["sub-sequence", "whole-sequence", "label-constrained"]
LABELS = label_names(["LOC", "PER"])


@pytest.fixture(scope="module")
def encoder(toy):
    return Encoder(toy.model)


@pytest.fixture(scope="module")
def gold(toy):
    return read_labelled(toy.data.train)


@pytest.fixture(scope="module")
def generate(encoder, gold, language_model):
    defaults = SeqMixConfig(
        variant="sub-sequence", density=0.3, filter="none", language_model=str(language_model)
    )
    lexicon = load_lexicon(encoder, gold)
    model = SeqMix(defaults, lexicon, "float32").language_model

    def run(budget=30, sentences=gold, seed=0, known=(), **settings):
        seqmix = SeqMix(dataclasses.replace(defaults, **settings), lexicon)
        vars(seqmix)["language_model"] = model
        return seqmix.generate(sentences, [seed], budget, known)

    run.model = model
    return run


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_the_window_changes_and_its_labels_are_the_parents_mixed(generate, gold, variant):
    accepted = generate(variant=variant, density=0.2).accepted
    assert len({mixed.sentence.text for mixed in accepted} - {s.text for s in gold}) == 30
    for mixed in accepted:
        (own, span), (other, other_span) = mixed.parents
        sentence, lam = mixed.sentence, mixed.lam
        assert len(sentence.words) == len(sentence.soft_labels) == len(own.words)
        assert len(own.words[span.words]) == (len(own.words) if "whole" in variant else 3)
        for at, (word, tag) in enumerate(zip(sentence.words, to_tags(sentence), strict=True)):
            u, u_tag = v, v_tag = own.words[at], to_tags(own)[at]
            if span.start <= at < span.stop:
                there = other_span.start + at - span.start
                v, v_tag = other.words[there], to_tags(other)[there]
            assert word == u if u == v else word in set(tiny.VOCABULARY[5:]) - {u, v}
            assert not word.startswith("##")
            expected = [lam * (name == u_tag) + (1 - lam) * (name == v_tag) for name in LABELS]
            found = [sentence.soft_labels[at].get(name, 0) for name in LABELS]
            assert found == pytest.approx(expected) and sum(found) == pytest.approx(1)
            assert tag == (u_tag if lam >= 0.5 else v_tag)
        if variant == "label-constrained":
            assert list(sentence.soft_labels) == [{tag: 1} for tag in to_tags(own)]


def test_the_word_is_the_euclidean_nearest_to_the_mix_of_mean_pieces(generate, encoder, gold):
    table = encoder.piece_embeddings()
    pieces = {"Turing": ["Tur", "##ing"], "Quito": ["Qui", "##to"]}

    def embed(word):
        return table[[tiny.VOCABULARY.index(p) for p in pieces.get(word, [word])]].mean(0)

    words, checked = {word for s in gold for word in s.words} - set(pieces), set()
    for mixed in generate(variant="whole-sequence", candidates="any", density=0.0).accepted:
        (first, _), (second, _) = mixed.parents
        for word, u, v in zip(mixed.sentence.words, first.words, second.words, strict=True):
            e = mixed.lam * embed(u) + (1 - mixed.lam) * embed(v)
            nearest = min(words - {u, v}, key=lambda w, e=e: np.linalg.norm(embed(w) - e))
            assert word == (u if u == v else nearest)
            checked |= {u, v}
    assert checked > set(pieces)


def test_lambda_is_beta_8_and_is_not_folded(generate):
    lams = [mixed.lam for mixed in generate(400, density=0.0).accepted[::2]]
    assert np.mean(lams) == pytest.approx(0.5, abs=0.03)
    assert np.std(lams) == pytest.approx(0.121, abs=0.02)


def test_special_tokens_and_unknown_words_are_no_candidates(encoder):
    text = Sentence.from_words(["[SEP]", "##ing", "☃", "", "Turing", "Lima", "we", "we"])
    assert load_lexicon(encoder, [text]).words == ["we", "Lima"]


def test_a_fitting_word_has_the_shape_and_no_other_label(encoder):
    labelled = [tiny.sentence("Ada/B-PER saw Oslo/B-LOC , Lima/B-LOC and Alan/B-PER")]
    table = np.zeros((tiny.SIZE.vocab_size, 1), np.float32)
    for distance, word in enumerate([",", "and", "saw", "Oslo", "Grace", "Alan"]):
        table[tiny.VOCABULARY.index(word)] = distance
    lexicon = Lexicon(encoder.splitter, table, [*labelled, Sentence.from_words(["Grace"])])
    fit = Fit(lexicon.words, labelled)
    masks = [[], fit.masks("Ada", "B-PER"), fit.masks("Lima", "B-LOC"), fit.masks("1", "B-PER")]
    found = lexicon.between(["Ada"] * 4, ["Lima"] * 4, [0.6] * 4, masks)
    assert found == [",", "Grace", "Oslo", "Grace"]


def test_the_budget_counts_accepted_sentences_that_are_judged_one_by_one(generate, gold):
    assert len(generate(None).accepted) == 8  # A fifth of 40.
    plain = generate(60).accepted
    scores = generate.model.perplexities([mixed.sentence.text for mixed in plain])
    low, high = np.quantile(scores, [0.2, 0.7])
    kept = generate(60, filter="range", min_perplexity=low, max_perplexity=high).accepted
    assert len(kept) == 60
    passing = [(m.sentence, s) for m, s in zip(plain, scores, strict=True) if low <= s <= high]
    assert [m.sentence for m in kept[:30]] == [sentence for sentence, _ in passing]
    assert [m.perplexity for m in kept[:30]] == pytest.approx([s for _, s in passing], rel=1e-4)

    limit = np.median(generate.model.perplexities([sentence.text for sentence in gold]))
    outcome = generate(filter="percentile", percentile=50.0)
    assert outcome.limits == pytest.approx((0, limit), rel=1e-4)
    assert max(mixed.perplexity for mixed in outcome.accepted) <= outcome.limits[1]


def test_too_little_is_an_outcome_with_advice(generate, capsys):
    outcome = generate(4, filter="range", max_perplexity=1.0)
    assert outcome.accepted == [] and 50 < outcome.tried <= 60
    assert "--seqmix.filter percentile" in capsys.readouterr().err
    assert generate(window=40).accepted == []
    said = capsys.readouterr().err
    assert "found 0 pairs" in said and "--seqmix.window" in said


def test_advice_covers_the_filter_and_the_pairs_at_once(generate, gold, capsys):
    generate(500, gold[:8], filter="range", max_perplexity=1.0)
    said = capsys.readouterr().err
    assert "--seqmix.filter" in said and "--seqmix.density" in said


def test_two_unknown_words_are_not_taken_for_equal(encoder, gold):
    lexicon = load_lexicon(encoder, gold)
    mixed, kept = lexicon.between(["京", "京"], ["沪", "京"], [0.6, 0.6], [[], []])
    assert mixed in lexicon.words and kept == "京"


def test_words_that_end_in_space_survive_a_file(generate, gold, tmp_path):
    spaced = [
        with_tags(Sentence.from_words([f"{w}\xa0" for w in s.words]), to_tags(s)) for s in gold
    ]
    made = [mixed.sentence for mixed in generate(sentences=spaced).accepted]
    with (tmp_path / "made.jsonl").open("w", encoding="utf-8") as stream:
        write_jsonl(made, stream)
    assert made and read_labelled(tmp_path / "made.jsonl") == made


def test_the_seed_decides_and_nothing_known_or_synthetic_is_used_again(generate, gold):
    first = [mixed.sentence for mixed in generate().accepted]
    assert first == [mixed.sentence for mixed in generate().accepted]
    assert first != [mixed.sentence for mixed in generate(seed=1).accepted]
    assert not set(first) & {mixed.sentence for mixed in generate(known=first).accepted}
    assert generate(sentences=first).pairs.count == 0


def test_synthetic_sentences_alone_train_the_encoder_on_their_soft_labels(generate, encoder):
    soft = [
        m.sentence for m in generate().accepted if any(len(w) > 1 for w in m.sentence.soft_labels)
    ]
    network, config = tiny.NETWORK.clone(mix_layers=()), LossConfig(strong_gamma=0.0)
    params = tiny.params(network)
    slope = jax.jit(lambda b: gradient(params, b, None, network, SUPERVISED.loss, config))
    slopes = []
    for sentences in (soft[:4], [dataclasses.replace(s, soft_labels=None) for s in soft[:4]]):
        examples = list(tagged_windows(sentences, encoder.splitter, LABELS))
        sampler = Sampler(
            compose=SUPERVISED.draw, gold=examples, classes=5, batch_size=4, seed=(0, 0)
        )
        slopes.append(slope(*tiny.pack(sampler.draw(0)))[0]["encoder"]["block_1"]["qkv"]["kernel"])
    assert np.linalg.norm(slopes[0]) > 0.01
    assert np.linalg.norm(slopes[0] - slopes[1]) > 0.01


def test_soft_labels_stay_on_their_words_when_those_are_split(encoder):
    soft = ({"O": 1.0}, {"B-LOC": 0.75, "O": 0.25}, {"O": 0.5, "B-PER": 0.5})
    sentence = dataclasses.replace(tiny.sentence("in a-b/B-LOC Turing"), soft_labels=soft)
    [(example, targets)] = tagged_windows([sentence], encoder.splitter, LABELS)
    assert example.starts.tolist() == [1, 2, 3, 4, 5]
    assert targets.tolist() == [
        [1, 0, 0, 0, 0],
        [0.25, 0.75, 0, 0, 0],
        *[[0.25, 0, 0.75, 0, 0]] * 2,
        [0.5, 0, 0, 0.5, 0],
    ]


def test_records_keep_their_soft_labels(generate, tmp_path):
    accepted = generate().accepted
    with (tmp_path / "mixed.jsonl").open("w") as stream:
        for mixed in accepted:
            write_record(mixed.record(), stream)
    read = [
        dataclasses.replace(sentence, meta=None)
        for sentence in read_labelled(tmp_path / "mixed.jsonl")
    ]
    assert read == [mixed.sentence for mixed in accepted]


@pytest.mark.parametrize(
    ("soft", "message"),
    [
        (({"O": 1.0},), "2 words"),
        (({"O": 1.0}, {"B-LOC": 0.6}), "sum to 1"),
        (({"O": 1.0}, {"LOC": 1.0}), "sum to 1"),
        (({"O": 1.0}, {"B-LOC": 0.4, "O": 0.6}), "'Lima' is B-LOC, but"),
    ],
)
def test_soft_labels_that_do_not_fit_are_refused(tmp_path, soft, message):
    stream = io.StringIO()
    write_jsonl([dataclasses.replace(tiny.sentence("in Lima/B-LOC"), soft_labels=soft)], stream)
    (tmp_path / "a.jsonl").write_text(stream.getvalue())
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        read_labelled(tmp_path / "a.jsonl")
