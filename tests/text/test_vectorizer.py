import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from bagwise import BagMISVM, load, save, witnesses
from bagwise.text import Documents, PassageVectorizer
from bagwise.text.passages import passage_spans, terms


def planted_documents(n=40):
    """Every other document mentions a tumour, somewhere among 150 words of filler."""
    rng = np.random.default_rng(0)
    texts = []
    for index in range(n):
        words = [f"word{k}" for k in rng.integers(30, size=150)]
        if index % 2:
            at = rng.integers(140)
            words[at : at + 6] = ["malignant", "tumour", "found"] * 2
        texts.append(" ".join(words))
    return texts, np.arange(n) % 2


@given(st.integers(1, 60), st.integers(1, 12), st.integers(1, 12))
def test_passages_are_the_windows_up_to_the_first_that_reaches_the_end(n, words, stride):
    stride = min(stride, words)
    tokens = [f"w-{k}," for k in range(n)]
    text = "  " + " \n".join(tokens) + " "
    expected, first = [tokens[:words]], 0
    while first + words < n:
        first += stride
        expected.append(tokens[first : first + words])
    assert [text[a:b].split() for a, b in passage_spans(text, words, stride)] == expected


def test_weights_are_those_of_scikit_learn_fitted_on_the_training_passages():
    texts, _ = planted_documents(6)
    train, new = [f"The {text} and so on." for text in texts[:4]], [texts[5] + " unseen"]
    step = PassageVectorizer()

    def passages(documents, bags):
        owners = np.repeat(documents, bags.sizes)
        spans = zip(owners, bags.metadata["start"], bags.metadata["end"], strict=True)
        return [text[start:end] for text, start, end in spans]

    fitted, later = step.fit_transform(train), step.transform(new)
    oracle = TfidfVectorizer(stop_words="english").fit(passages(train, fitted))
    assert step.get_feature_names_out().tolist() == oracle.get_feature_names_out().tolist()
    for documents, bags in ((train, fitted), (new, later)):
        expected = oracle.transform(passages(documents, bags))
        np.testing.assert_allclose(bags.instances.toarray(), expected.toarray())
        assert max(len(passage.split()) for passage in passages(documents, bags)) == 50


def test_terms_do_not_depend_on_spelling_or_script():
    assert terms(unicodedata.normalize("NFD", "Café ﬁbre")) == ["café", "fibre"]
    assert terms("हिन्दी भाषा") == ["हिन्दी", "भाषा"]
    assert terms("CT肺癌") == ["ct", "肺", "癌"]
    assert passage_spans("肺癌研究", 2, 2) == [(0, 2), (2, 4)]


def test_rare_terms_and_own_stop_words_are_left_out():
    step = PassageVectorizer(stop_words=["Cough"], min_passages=2)
    assert step.fit(["the cough rash", "the cough"]).terms_.tolist() == ["the"]
    assert step.transform(["nothing known"]).instances.nnz == 0


def test_the_witness_is_the_planted_passage_also_after_saving(tmp_path):
    texts, y = planted_documents()
    model = make_pipeline(PassageVectorizer(), BagMISVM(kernel="linear", C=10))
    assert cross_val_score(model, Documents(texts), y, cv=4).mean() > 0.9
    save(model.fit(texts, y), tmp_path / "text.bagwise")
    loaded = load(tmp_path / "text.bagwise")
    np.testing.assert_array_equal(loaded.decision_function(texts), model.decision_function(texts))
    bags = loaded[0].transform(texts)
    rows = bags.offsets[:-1] + witnesses(loaded, texts)
    for index in np.flatnonzero(y):
        start, end = (bags.metadata[side][rows[index]] for side in ("start", "end"))
        assert "tumour" in texts[index][start:end]


@pytest.mark.parametrize(
    ("parameters", "texts", "message"),
    [
        ({"words": 0}, ["fever"], "words must be"),
        ({"stride": 51}, ["fever"], "would skip words"),
        ({"stop_words": "german"}, ["fever"], "stop_words must be"),
        ({}, ["the and"], "No term is left"),
        ({}, ["? !"], "no words"),
    ],
)
def test_mistakes_are_named(parameters, texts, message):
    with pytest.raises(ValueError, match=message):
        PassageVectorizer(**parameters).fit(texts)


def test_documents_with_no_known_term_are_named():
    step = PassageVectorizer(words=2).fit(["fever and cough"])
    texts = {"ru": "жар и кашель", "known": "so it is a fever", "stop": "and the", "marks": "?!"}
    with pytest.warns(UserWarning, match=r"no term .*: 'ru', 'stop', 'marks'\.$"):
        step.transform(Documents(list(texts.values()), ids=list(texts)))
