"""Documents as bags of TF-IDF passages."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Bags
from bagwise.parameters import check_integer
from bagwise.raw import Documents
from bagwise.segments import segment_offsets
from bagwise.state import Array, Field
from bagwise.text.passages import passage_spans, terms


class PassageVectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn each document into a sparse bag of overlapping passages.

    A passage is a row of TF-IDF weights of unit length, which needs no further scaling and suits
    a linear kernel. The bags' metadata has its span: ``text[start:end]`` is the passage.

    Parameters
    ----------
    words : int, default=50
        The most words in a passage, stop words included.
    stride : int, optional
        Words from the start of one passage to that of the next. By default half of `words`.
    stop_words : "english", list of str or None, default="english"
        Terms to leave out of the vocabulary.
    min_passages : int, default=1
        Leave out terms that fewer training passages have.

    Attributes
    ----------
    terms_ : array of shape (n_terms,)
        The vocabulary, which names the features.
    idf_ : array of shape (n_terms,)
        1 + ln((1 + n) / (1 + m)), for a term in m of the n training passages.

    References
    ----------
    Andrews, Tsochantaridis and Hofmann (2002). Support vector machines for multiple-instance
    learning. NIPS 15.

    Examples
    --------
    >>> text = "Fever rose. Aspirin then lowered it."
    >>> bags = PassageVectorizer(words=4).fit_transform([text])
    >>> [text[start:end] for start, end in zip(bags.metadata["start"], bags.metadata["end"])]
    ['Fever rose. Aspirin then', 'Aspirin then lowered it.']
    """

    _state: ClassVar[dict[str, Field]] = {
        "terms_": Array("OU", "terms"),
        "idf_": Array("f", "terms"),
    }

    def __init__(
        self,
        *,
        words: int = 50,
        stride: int | None = None,
        stop_words: Any = "english",
        min_passages: int = 1,
    ) -> None:
        self.words = words
        self.stride = stride
        self.stop_words = stop_words
        self.min_passages = min_passages

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary and its weights from `Documents`, or a list of texts or paths."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Bags:
        """`fit` and `transform`, with one pass over the documents."""
        documents = Documents._of(X)
        min_passages = check_integer("min_passages", self.min_passages)
        stop_words = self._stop_words()
        spans = self._spans(documents)
        counter = CountVectorizer(analyzer=terms, dtype=np.float64)
        if not any(map(terms, documents)):
            raise ValueError("The documents have no words of two or more letters.")
        counts = sparse.csr_array(counter.fit_transform(_passages(documents, spans)))
        found = counter.get_feature_names_out()
        n_passages = np.bincount(counts.indices, minlength=len(found))
        kept = (n_passages >= min_passages) & [term not in stop_words for term in found]
        if not kept.any():
            raise ValueError("No term is left; lower min_passages, or set stop_words=None.")
        self.terms_ = found[kept]
        self.idf_ = 1 + np.log((1 + counts.shape[0]) / (1 + n_passages[kept]))
        return self._bags(documents, spans, counts[:, kept])

    def transform(self, X: Any) -> Bags:
        """A bag per document. A passage with no known term is a row of zeros."""
        check_is_fitted(self)
        documents = Documents._of(X)
        spans = self._spans(documents)
        counter = CountVectorizer(analyzer=terms, vocabulary=self.terms_, dtype=np.float64)
        bags = self._bags(documents, spans, counter.transform(_passages(documents, spans)))
        _warn_of_unknown(documents, bags)
        return bags

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The terms."""
        check_is_fitted(self)
        return self.terms_.astype(object)

    def _stop_words(self) -> frozenset[str]:
        if not isinstance(self.stop_words, str):
            words = () if self.stop_words is None else self.stop_words
            if np.iterable(words) and all(isinstance(word, str) for word in words):
                return frozenset(terms(" ".join(words)))
        elif self.stop_words == "english":
            return ENGLISH_STOP_WORDS
        raise ValueError(
            f"stop_words must be 'english', a list of words or None, not {self.stop_words!r}."
        )

    def _spans(self, documents: Documents) -> list[list[tuple[int, int]]]:
        words = check_integer("words", self.words)
        stride = (words + 1) // 2 if self.stride is None else check_integer("stride", self.stride)
        if stride > words:
            raise ValueError(f"A stride of {stride} would skip words; make it at most {words}.")
        return [passage_spans(text, words, stride) for text in documents]

    def _bags(self, documents: Documents, spans: list[Any], counts: Any) -> Bags:
        counts.data *= self.idf_[counts.indices]
        start, end = np.concatenate(spans).T
        return Bags(
            normalize(counts, copy=False),
            segment_offsets([len(each) for each in spans]),
            ids=documents.ids,
            feature_names=self.terms_,
            metadata={"start": start, "end": end},
        )


def _warn_of_unknown(documents: Documents, bags: Bags, most: int = 8) -> None:
    n_terms = np.diff(sparse.csr_array(bags.instances).indptr[bags.offsets])
    if unknown := np.flatnonzero(n_terms == 0).tolist():
        names = ", ".join(map(documents._name, unknown[:most]))
        more = f" and {len(unknown) - most} more" if len(unknown) > most else ""
        warnings.warn(
            "These documents have no term that the model knows, so their scores say nothing "
            f"about them: {names}{more}.",
            stacklevel=3,
        )


def _passages(documents: Documents, spans: list[Any]) -> Iterator[str]:
    for text, own in zip(documents, spans, strict=True):
        yield from (text[start:end] for start, end in own)
