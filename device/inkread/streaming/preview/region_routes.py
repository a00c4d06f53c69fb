"""HTTP routes that add, change and remove the regions of a running stream."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flask import Blueprint, abort

from inkread.errors import InkreadError
from inkread.regions import parse_regions
from inkread.streaming.preview.application import get_json_field
from inkread.streaming.settings import save_regions

if TYPE_CHECKING:
    from inkread.streaming.runner import StreamRunner


def create_region_routes(runner: "StreamRunner", settings_path: Path | None) -> Blueprint:
    """Each request changes one region, so that two open pages cannot undo each other's edits."""
    routes = Blueprint("regions", __name__)
    lock = threading.Lock()

    def replace_region(name: str | None, definitions: list[str]) -> dict[str, Any]:
        """Replace the region `name` by `definitions`, or append them if `name` is None."""
        with lock:
            regions = [status.region for status in runner.get_status().regions if status.region]
            names, texts = [region.name for region in regions], list(map(str, regions))
            if name is not None and name not in names:
                abort(404, f"the region {name} no longer exists")
            index = len(names) if name is None else names.index(name)
            texts[index : index + 1] = definitions
            updated_regions = parse_regions(texts)
            runner.set_regions(updated_regions)
            if settings_path is None:
                return {"is_saved": False, "save_error": None}
            try:
                save_regions(settings_path, updated_regions)
            except InkreadError as error:
                return {"is_saved": False, "save_error": str(error)}
            return {"is_saved": True, "save_error": None}

    @routes.post("/regions")
    def add_region() -> dict[str, Any]:
        return replace_region(None, [get_json_field("definition", str)])

    @routes.put("/regions/<name>")
    def update_region(name: str) -> dict[str, Any]:
        return replace_region(name, [get_json_field("definition", str)])

    @routes.delete("/regions/<name>")
    def remove_region(name: str) -> dict[str, Any]:
        return replace_region(name, [])

    return routes
