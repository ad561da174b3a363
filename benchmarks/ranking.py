"""nDCG@10 of our ranking and its rivals, on collections with human relevance judgments.

    python benchmarks/ranking.py [--rerank [MODEL]] [FILE_OR_FOLDER ...]

A file is {collection, queries: [{query, sources: {name: [{id, url, title, snippet}]},
relevance: {id: grade}}]}. The default folder is ../shared/data/ranking.
"""

import argparse
import json
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from exa_blocks.research.intent import detect_intent
from exa_blocks.research.merge import HitList
from exa_blocks.research.rank import Scorer, rank
from exa_blocks.research.rerank import DEFAULT_MODEL, load_model
from exa_blocks.sources.model import Hit

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "ranking"
Sources = Mapping[str, Sequence[Mapping[str, Any]]]
Method = Callable[[str, Sources], list[str]]


def ours(query: str, sources: Sources, model: Scorer | None = None) -> list[str]:
    """What `research.rank` gives by default."""
    hit_lists = [
        HitList(name, list(map(Hit.model_validate, rows))) for name, rows in sources.items()
    ]
    results = rank([query], hit_lists, detect_intent(query), datetime.now(UTC), model=model)
    return [result.url for result in results]


def search_layer(query: str, sources: Sources) -> list[str]:
    """The search-layer skill's formula. With one host and no dates, only its keywords count."""
    wanted = {word for word in query.lower().split() if len(word) > 2}
    texts: dict[str, str] = {}
    for rows in sources.values():
        for row in rows:
            texts.setdefault(row["url"], f"{row['title']} {row['snippet']}".lower())
    return sorted(texts, key=lambda url: -sum(word in texts[url] for word in wanted))


def plain_fusion(query: str, sources: Sources) -> list[str]:
    votes: Counter[str] = Counter()
    for rows in sources.values():
        votes.update({row["url"]: 1 / (60 + position) for position, row in enumerate(rows, 1)})
    return [url for url, _ in votes.most_common()]


def single_source(name: str, query: str, sources: Sources) -> list[str]:
    return [row["url"] for row in sources[name]]


def ndcg(method: Method, case: Mapping[str, Any]) -> float:
    def gain(grades: Sequence[int]) -> float:
        return sum(grade / math.log2(position + 1) for position, grade in enumerate(grades[:10], 1))

    ids = {row["url"]: str(row["id"]) for rows in case["sources"].values() for row in rows}
    grades = [case["relevance"].get(ids[url], 0) for url in method(case["query"], case["sources"])]
    return gain(grades) / (gain(sorted(case["relevance"].values(), reverse=True)) or 1)


def measure(file: Path, model: Scorer | None = None) -> dict[str, list[float]]:
    """Each method's nDCG@10 for each query."""
    cases = json.loads(file.read_bytes())["queries"]
    methods: dict[str, Method] = {
        f"source {s}": partial(single_source, s) for s in cases[0]["sources"]
    }
    methods |= {"search-layer": search_layer, "plain fusion": plain_fusion, "ours": ours}
    if model:
        methods["ours with rerank"] = partial(ours, model=model)
    return {name: [ndcg(method, case) for case in cases] for name, method in methods.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[DATA])
    parser.add_argument("--rerank", nargs="?", const=DEFAULT_MODEL, metavar="MODEL")
    arguments = parser.parse_args()
    files = [f for p in arguments.paths for f in ([p] if p.is_file() else sorted(p.glob("*.json")))]
    if not files:
        print("Skipped: there is no collection to measure. Name a file or a folder.")
    for file in files:
        scores = measure(file, load_model(arguments.rerank) if arguments.rerank else None)
        best = max(fmean(values) for name, values in scores.items() if name.startswith("source"))
        print(f"\n{file.stem}, {len(scores['ours'])} queries")
        print(f"{'':18}nDCG@10  over best source  over plain fusion (± standard error)")
        for name, values in scores.items():
            gaps = [a - b for a, b in zip(values, scores["plain fusion"], strict=True)]
            error = stdev(gaps) / math.sqrt(len(gaps)) if len(gaps) > 1 else math.nan
            mean = fmean(values)
            print(f"{name:18}{mean:7.3f}{mean / best - 1:+18.1%}{fmean(gaps):+11.3f} ± {error:.3f}")


if __name__ == "__main__":
    main()
