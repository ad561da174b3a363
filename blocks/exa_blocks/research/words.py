"""Text as terms to match and vectors to compare, in English and Chinese."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from Stemmer import Stemmer

Vector = dict[str, float]

HAN = "\u3400-\u9fff"
HAN_RUN = re.compile(f"[{HAN}]+")
SYNONYMS = {
    "k8s": "Kubernetes",
    "js": "JavaScript",
    "ts": "TypeScript",
    "go": "Golang",
    "postgres": "PostgreSQL",
    "mongo": "MongoDB",
    "tf": "TensorFlow",
    "torch": "PyTorch",
    "react": "React.js",
    "vue": "Vue.js",
}

_UNSPACED = f"{HAN}\u3040-\u30ff"  # with Japanese kana
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+(?:\+\+|#)?)")
CHINESE_STOPS = re.compile(
    "为什么|什么是|是什么|什么|怎么样|怎么|怎样|如何|哪些|还是|[的了吗呢和与是]"
)
_ENGLISH_STOPS = """
    a about after all also am an and any are as at be because been before being between both but by
    can could did do does each for from had has have he her here his how i if in into is it its
    just may me might more most much must my no not of on only or other our s shall she should so
    some such t than that the their them then there these they this those to too us versus very vs
    was we were what when where whether which while who why will with would you your
"""
STOP_WORDS = frozenset(_ENGLISH_STOPS.split())
_STEMMER = Stemmer("english", 0)


def words(text: str) -> list[str]:
    """The words that carry meaning, in lower case. Chinese gives each pair of characters."""
    text = CHINESE_STOPS.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    found = []
    for run, word in _WORD.findall(text):
        if run:
            found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
        elif word not in STOP_WORDS:
            found.append(word)
    return found


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """One term for the forms and synonyms of a word."""
    word = SYNONYMS.get(word, word).lower()
    return str(_STEMMER.stemWord(re.sub(r"(?<=.)\.?js$", "", word)))


def terms(text: str) -> list[str]:
    return list(map(stem, words(text)))


def vectors(texts: Sequence[Iterable[str]]) -> list[Vector]:
    """A TF-IDF vector of length 1 for each list of terms."""
    counts = [Counter(text) for text in texts]
    texts_with_term = Counter(term for count in counts for term in count)
    rarity = {term: math.log(1 + len(texts) / n) for term, n in texts_with_term.items()}
    return [
        unit_vector({term: (1 + math.log(n)) * rarity[term] for term, n in count.items()})
        for count in counts
    ]


def unit_vector(vector: Mapping[str, float]) -> Vector:
    length = math.hypot(*vector.values())
    return {term: value / length for term, value in vector.items() if value}


def dot(short: Mapping[str, float], long: Mapping[str, float]) -> float:
    return sum(value * long[term] for term, value in short.items() if term in long)


def weighted_sum(weighted: Iterable[tuple[float, Mapping[str, float]]]) -> Vector:
    total: Vector = {}
    for weight, vector in weighted:
        for term, value in vector.items():
            total[term] = total.get(term, 0) + weight * value
    return total
