"""Writes pipelines into a test repository's config."""

from tests.repository import INDEX


def write_setup(shop, bodies_by_path):
    if "setup:" not in shop.read("rankgate.yml"):
        shop.append("rankgate.yml", "setup: search/setup.json\n")
    shop.write("search/setup.json", [{"path": path, "body": body} for path, body in bodies_by_path.items()])


def write_ingest_pipelines(shop, **pipelines):
    """Store `pipelines` in `setup`, and make the one named `main` the index's default."""
    write_setup(shop, {f"_ingest/pipeline/{name}": body for name, body in pipelines.items()})
    shop.write("search/index.json", INDEX | {"settings": {"default_pipeline": "main"}})
