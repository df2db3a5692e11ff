"""From documents to bags of passages."""

from bagwise.raw import Documents
from bagwise.text.vectorizer import PassageVectorizer

__all__ = ["Documents", "PassageVectorizer"]
