"""Chroma, with an unedited draft: many changes at once, and vectors too long to retype."""

import random

import pytest

from . import services
from .conftest import draft, serve

COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
EVERYTHING = {"include": ["embeddings", "documents", "metadatas"]}
FIND_COLLECTIONS = """
user = await api.get_user_identity()
place = dict(tenant=user["tenant"], database=user["databases"][0])
ids = {each["name"]: each["id"] for each in await api.list_collections(**place)}
"""
TAG = """
notes = dict(place, collection_id=ids["notes"])
found = await api.get_collection_record(**notes, where={"topic": "billing"}, include=[])
for id in found["ids"]:
    await api.update_collection_record(**notes, ids=[id], metadatas=[{"reviewed": True}])
"""
COPY = """
found = await api.get_collection_record(
    **place, collection_id=ids["notes"], where={"topic": "travel"},
    include=["embeddings", "documents", "metadatas"],
)
await api.add_collection(
    **place, collection_id=ids["archive"], ids=found["ids"], embeddings=found["embeddings"],
    documents=found["documents"], metadatas=found["metadatas"],
)
"""
FINDERS = ("get_user_identity", "list_collections", "get_collection_record")


@pytest.fixture(scope="module")
def chroma(folder):
    with services.chroma(folder) as service:
        yield service


@pytest.fixture(scope="module")
def collections(chroma):
    """The path of each. `notes` has 100 records, with vectors of 384 numbers."""
    paths = {
        name: f"{COLLECTIONS}/{chroma.json('POST', COLLECTIONS, {'name': name})['id']}"
        for name in ("notes", "archive")
    }
    topics, numbers = ["billing"] * 40 + ["travel"] * 30 + ["other"] * 30, random.Random(1)
    records = {
        "ids": [f"note-{number}" for number in range(100)],
        "documents": [f"A note on {topic}" for topic in topics],
        "metadatas": [{"topic": topic} for topic in topics],
        "embeddings": [[numbers.uniform(-1, 1) for _ in range(384)] for _ in topics],
    }
    chroma.json("POST", f"{paths['notes']}/add", records)
    return paths


@pytest.fixture(scope="module")
def client(chroma):
    # Its document asks for a key, which a local Chroma ignores.
    with serve(chroma, draft(chroma), base_url=chroma.url, token="unused-key") as started:
        yield started


def test_tag_40_records(newcomer, chroma, collections):
    def stored():
        return chroma.json("POST", f"{collections['notes']}/get", {})["metadatas"]

    before = stored()
    newcomer.is_asked("In notes, set reviewed on each record whose topic is billing.")
    newcomer.describe(*FINDERS, "update_collection_record")
    plan = newcomer.plan(FIND_COLLECTIONS + TAG)
    assert stored() == before
    assert not newcomer.call("apply_plan", **plan).failed
    assert stored() == [{"topic": "billing", "reviewed": True}] * 40 + before[40:]
    assert "40" in newcomer.client.questions[0]


def test_copy_30_records_with_their_vectors(newcomer, chroma, collections):
    newcomer.is_asked("Copy the records whose topic is travel from notes to archive.")
    newcomer.describe(*FINDERS, "add_collection")
    plan = newcomer.plan(FIND_COLLECTIONS + COPY)
    assert not newcomer.call("apply_plan", **plan).failed
    travel = {**EVERYTHING, "where": {"topic": "travel"}}
    originals = chroma.json("POST", f"{collections['notes']}/get", travel)
    assert len(originals["embeddings"]) == 30
    assert chroma.json("POST", f"{collections['archive']}/get", EVERYTHING) == originals
