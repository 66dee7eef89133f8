import os


def assert_expected(path, text):
    """Holds a committed file to what is generated now. `make refresh` rewrites it instead."""
    if os.environ.get("REFRESH"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")
    assert path.read_text("utf-8") == text, f"{path} is stale; run `make refresh`"
