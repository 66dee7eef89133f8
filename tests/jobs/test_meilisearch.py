"""Meilisearch, with an unedited draft: writes that fail later, and data that stays in files."""

import csv

import pytest

from ..support.projects import eventually, save
from . import services
from .conftest import draft, serve

pytestmark = pytest.mark.skipif(
    not services.MEILISEARCH_DOCUMENT.exists(),
    reason=f"Meilisearch serves no document, and none is at {services.MEILISEARCH_DOCUMENT}",
)
BOOKS = [{"id": n, "title": f'Том {n}, "revised"', "year": 1400 + n} for n in range(600)]
IMPORT = """
await api.create_index_document(indexUid="films", body=await files.read_csv("films.csv"))
"""
EXPORT = """
pages = api.pages(api.list_indexes_documents, indexUid="books", limit=200)
books = [book async for page in pages for book in page["results"]]
await files.write_csv("books.csv", books)
len(books)
"""


@pytest.fixture(scope="module")
def meilisearch(folder):
    with services.meilisearch(folder) as service:
        task = service.json("POST", "/indexes/books/documents", BOOKS)["taskUid"]
        eventually(lambda: service.json("GET", f"/tasks/{task}")["status"] == "succeeded")
        yield service


@pytest.fixture(scope="module")
def client(meilisearch):
    settings = {"base_url": meilisearch.url, "files_dir": meilisearch.files}
    with serve(meilisearch, draft(meilisearch), **settings) as started:
        yield started


def test_import_a_csv_and_learn_that_its_job_failed(newcomer, meilisearch):
    rows = [f"{'no id!' if n == 250 else n},Film {n}\n" for n in range(500)]
    save(meilisearch.files / "films.csv", "id,title\n" + "".join(rows))
    newcomer.learn("create_index_document")
    plan = newcomer.plan(IMPORT)
    result = newcomer.call("apply_plan", **plan)
    (task,) = meilisearch.json("GET", "/tasks?indexUids=films")["results"]
    assert (task["status"], task["details"]["receivedDocuments"]) == ("failed", 500)
    assert result.failed and task["error"]["code"] in result.text and "no id!" in result.text
    assert meilisearch.json("GET", "/indexes/films/stats")["numberOfDocuments"] == 0


def test_export_600_records_to_a_file(newcomer, meilisearch):
    newcomer.learn("list_indexes_documents")
    assert newcomer.call("run_script", code=EXPORT).json == 600
    stored = meilisearch.json("GET", "/indexes/books/documents?limit=1000")["results"]
    with (meilisearch.files / "books.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.DictReader(file)) == [{k: str(v) for k, v in e.items()} for e in stored]
