"""What of a memory is indexed, and its BM25 vector."""

import qdrant_edge as edge

from memory.index.protocol import Sparse
from memory.words import fold

# Raise this when a change here outdates stored vectors: every index is then rebuilt.
RECIPE = 1

_BM25 = edge.Bm25(edge.Bm25Config(avg_len=20, tokenizer=edge.TokenizerType.Multilingual))


def document_words(text: str) -> Sparse:
    vector = _BM25.embed_document(fold(text))
    return Sparse(vector.indices, vector.values)


def query_words(text: str) -> Sparse:
    vector = _BM25.embed_query(fold(text))
    return Sparse(vector.indices, vector.values)
