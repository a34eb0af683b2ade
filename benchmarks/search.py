"""Recall and speed of the local search provider.

    python benchmarks/search.py XQUAD_FOLDER [--documents 100000]

For each language, XQuAD's 240 passages are searched alone, and then among generated documents. Those are as long as
the passages and drawn from their words (in Chinese, from runs of three characters), so every word of a question that
occurs in a passage also occurs in many documents. A query is a whole question, and includes its five snippets.
"""

import argparse
import json
import os
import random
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tooltrial.servers.search.local import LocalProvider


def read_xquad(path):
    articles = json.loads(path.read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    questions = [(qa["question"], str(number)) for number, found in enumerate(paragraphs) for qa in found["qas"]]
    return [paragraph["context"] for paragraph in paragraphs], questions


def write_corpus(path, passages, documents, language):
    if language == "zh":
        joint, pieces = "", [[text[start : start + 3] for start in range(0, len(text), 3)] for text in passages]
    else:
        joint, pieces = " ", [text.split() for text in passages]
    pool, draw = [piece for passage in pieces for piece in passage], random.Random(0)
    places = dict(zip(draw.sample(range(documents), len(passages)), range(len(passages)), strict=True))
    with path.open("w", encoding="utf-8") as file:
        for place in range(documents):
            if place in places:
                row = {"url": str(places[place]), "text": passages[places[place]]}
            else:
                row = {"url": f"generated/{place}", "text": joint.join(draw.choices(pool, k=len(draw.choice(pieces))))}
            file.write(json.dumps(row, ensure_ascii=False) + "\n")


def timed(work, *args):
    """The result, wall seconds and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    return work(*args), time.perf_counter() - wall, time.process_time() - cpu


def peak_memory():
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB at peak"


def measure_indexing(corpus):
    _, wall, cpu = timed(LocalProvider, str(corpus))
    size = sum(path.stat().st_size for path in Path(os.environ["TOOLTRIAL_CACHE_DIR"]).rglob("*") if path.is_file())
    return f"  indexing: {wall:.1f} s, {cpu:.1f} s of CPU, {peak_memory()}, {size / 2**20:.0f} MiB on disk"


def measure_queries(corpus, questions):
    provider, opening, _ = timed(LocalProvider, str(corpus))
    results, walls, cpus = zip(*(timed(provider.find, question, 5) for question, _ in questions), strict=True)
    pairs = [([hit.url for hit in hits], url) for hits, (_, url) in zip(results, questions, strict=True)]
    first = statistics.mean(urls[:1] == [url] for urls, url in pairs)
    top_five = statistics.mean(url in urls for urls, url in pairs)
    return (
        f"  opening again: {opening * 1000:.0f} ms\n"
        f"  query: {spread(walls)}; CPU {spread(cpus)}; {peak_memory()}\n"
        f"  right passage: first {first:.1%}, in the top five {top_five:.1%}"
    )


def spread(seconds):
    median, p95 = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    return f"median {median * 1000:.1f} ms, p95 {p95 * 1000:.1f} ms"


def in_new_process(work, *args):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def main():
    parser = argparse.ArgumentParser(description="Recall and speed of the local search provider.")
    parser.add_argument("xquad", type=Path, help="the folder with xquad.en.json and xquad.zh.json")
    parser.add_argument("--documents", type=int, default=100_000)
    options = parser.parse_args()
    for language in ("en", "zh"):
        passages, questions = read_xquad(options.xquad / f"xquad.{language}.json")
        for documents in sorted({len(passages), max(len(passages), options.documents)}):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["TOOLTRIAL_CACHE_DIR"] = f"{folder}/cache"
                corpus = Path(folder, "corpus.jsonl")
                write_corpus(corpus, passages, documents, language)
                size = corpus.stat().st_size / 2**20
                print(f"{language}: {documents:,} documents ({size:.0f} MiB), {len(questions):,} questions")
                print(in_new_process(measure_indexing, corpus))
                print(in_new_process(measure_queries, corpus, questions), flush=True)


if __name__ == "__main__":
    main()
