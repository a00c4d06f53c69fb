"""HTTP routes that show a crop, save its correction, and work through the review queue."""

import re
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, abort, request

from inkread.array_types import ImageArray
from inkread.geometry import Box
from inkread.imaging.codec import encode_image
from inkread.streaming.preview.application import get_json_field
from inkread.streaming.preview.collection import Collection
from inkread.streaming.preview.crops import crop_image
from inkread.streaming.preview.rendering import limit_image_size

DISPLAYED_CROP_SIDE = 1000  # pixels


def describe_collection(collection: Collection | None) -> dict[str, Any] | None:
    if collection is None:
        return None
    return {
        "directory": str(collection.directory),
        "label_count": collection.label_count,
        "review_count": len(collection.get_review_items()),
    }


def create_correction_routes(
    collection: Collection | None, load_image: Callable[[str], ImageArray]
) -> Blueprint:
    """`load_image` maps an image id, as sent to the page, to its gray image."""
    routes = Blueprint("corrections", __name__)

    def require_collection() -> Collection:
        return collection or abort(409, "nothing is stored. Restart inkread with --collect DIR")

    def load_crop(image_id: str) -> ImageArray:
        box = request.args.get("box", "")
        if not re.fullmatch(r"\d{1,6}(,\d{1,6}){3}", box, re.ASCII):
            abort(400, 'the parameter "box" must be X,Y,WIDTH,HEIGHT in pixels')
        return crop_image(load_image(image_id), Box(*map(int, box.split(","))))

    @routes.get("/crops/<image_id>")
    def get_crop(image_id: str) -> Response:
        crop = limit_image_size(load_crop(image_id), DISPLAYED_CROP_SIDE)
        return Response(encode_image(crop, ".jpg"), mimetype="image/jpeg")

    @routes.put("/crops/<image_id>")
    def label_crop(image_id: str) -> dict[str, Any]:
        require_collection().add_label(load_crop(image_id), get_json_field("text", str))
        return get_collection()

    @routes.get("/collection")
    def get_collection() -> dict[str, Any]:
        items = collection.get_review_items() if collection else []
        return {
            "collection": describe_collection(collection),
            "review_items": [{"id": item.id, "text": item.text} for item in items],
        }

    @routes.get("/review/<sample_id>")
    def get_review_image(sample_id: str) -> Response:
        return Response(require_collection().read_review_image(sample_id), mimetype="image/png")

    @routes.put("/review/<sample_id>")
    def label_review_item(sample_id: str) -> dict[str, Any]:
        require_collection().label_review_item(sample_id, get_json_field("text", str))
        return get_collection()

    @routes.delete("/review/<sample_id>")
    def discard_review_item(sample_id: str) -> dict[str, Any]:
        require_collection().discard_review_item(sample_id)
        return get_collection()

    return routes
