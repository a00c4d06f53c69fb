"""The web page of `watch --view`: a sink that serves the state of a running stream."""

import secrets
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flask import Response, abort, request

from inkread.array_types import ImageArray
from inkread.geometry import Box
from inkread.imaging.codec import encode_image
from inkread.imaging.resize import ImagePyramid
from inkread.streaming.events import ReadingEvent, RegionStatus, StreamStatus
from inkread.streaming.preview.application import create_app, make_download_response
from inkread.streaming.preview.collection import Collection
from inkread.streaming.preview.correction_routes import (
    create_correction_routes,
    describe_collection,
)
from inkread.streaming.preview.crops import Correctable, crop_image, list_correctables
from inkread.streaming.preview.history import History
from inkread.streaming.preview.memory_cache import MemoryCache
from inkread.streaming.preview.region_routes import create_region_routes
from inkread.streaming.preview.rendering import render_text_mask
from inkread.streaming.preview.server import WebServer
from inkread.streaming.sinks.base import Sink

if TYPE_CHECKING:
    from inkread.streaming.runner import StreamRunner

MIN_DISPLAYED_SIDE = 640  # pixels; a frame is halved while it stays at least this large
DISPLAYED_HISTORY_COUNT = 100
MAX_BODY_SIZE = 16 * 2**10
MAX_SNAPSHOT_BYTES = 16 * 2**20
MAX_REVIEW_COUNT_PER_EVENT = 5  # bounds the disk writes on the frame loop's thread


class LiveView(Sink):
    def __init__(
        self,
        runner: "StreamRunner",
        host: str,
        port: int,
        *,
        settings_path: Path | None = None,
        collect_directory: Path | None = None,
        renew_token: bool = False,
    ) -> None:
        self._runner = runner
        self._collection = Collection(collect_directory) if collect_directory else None
        self._history = History()
        self._snapshots = MemoryCache[ImageArray](MAX_SNAPSHOT_BYTES)
        self._run_id = secrets.token_hex(4)  # tells an open page that the program has restarted
        self._settings_name = settings_path.name if settings_path else None
        app = create_app("live.html")
        app.get("/state")(self._get_state)
        app.get("/frame.jpg")(self._get_frame_image)
        app.get("/ink.png")(self._get_text_mask_image)
        app.get("/history.csv")(self._get_history_csv)
        app.post("/snapshots")(self._create_snapshot)
        app.register_blueprint(create_region_routes(runner, settings_path))
        app.register_blueprint(create_correction_routes(self._collection, self._snapshots.get))
        self._server = WebServer(
            app, host, port, max_body_size=MAX_BODY_SIZE, renew_token=renew_token
        )
        self.port = self._server.port

    def describe_access(self) -> str:
        return self._server.describe_access("Live view")

    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        if not event.is_initial:
            self._history.append_event(event)
        if self._collection and event.numbers:
            self._queue_for_review(self._collection, event.region)

    def close(self) -> None:
        self._server.close()

    def _queue_for_review(self, collection: Collection, region_name: str) -> None:
        status = self._find_region_status(region_name)
        if status is None or (frame := status.result_frame) is None:
            return
        items = list_correctables(status.result, _get_size(frame))
        for item in [item for item in items if item.needs_review][:MAX_REVIEW_COUNT_PER_EVENT]:
            collection.queue_for_review(crop_image(frame, item.crop_box), item.text)

    def _find_region_status(self, name: str) -> RegionStatus | None:
        statuses = self._runner.get_status().regions
        return next((status for status in statuses if _get_region_name(status) == name), None)

    def _get_state(self) -> dict[str, Any]:
        status = self._runner.get_status()
        is_same_run = request.args.get("run_id") == self._run_id
        sequence = request.args.get("sequence", 0, type=int) if is_same_run else 0
        entries = self._history.get_latest_entries(sequence, DISPLAYED_HISTORY_COUNT)
        return {
            "run_id": self._run_id,
            "is_available": status.is_available,
            "size": None if status.frame is None else _get_size(status.frame),
            "frame_index": status.frame_index,
            "frame_age": status.frame_age,
            "fps": status.fps,
            "hints": status.hints,
            "regions": [_describe_region(region_status) for region_status in status.regions],
            "history": [entry._asdict() for entry in entries],
            "settings_name": self._settings_name,
            "collection": describe_collection(self._collection),
        }

    def _get_frame_image(self) -> Response:
        frame = _require_frame(self._runner.get_status())
        reduced, _ = ImagePyramid(frame).get_level(MIN_DISPLAYED_SIDE / max(frame.shape))
        return Response(encode_image(reduced, ".jpg", quality=75), mimetype="image/jpeg")

    def _get_text_mask_image(self) -> Response:
        status = self._runner.get_status()
        mask = render_text_mask(status, _require_frame(status))
        return Response(encode_image(mask, ".png"), mimetype="image/png")

    def _get_history_csv(self) -> Response:
        return make_download_response(self._history.format_csv(), "history.csv", "text/csv")

    def _create_snapshot(self) -> dict[str, Any]:
        """Keep the frame of a region's reading, so that a correction labels what was shown."""
        status = self._find_region_status(request.args.get("region", ""))
        if status is None:
            abort(404, "the region no longer exists")
        frame, result = status.result_frame, status.result
        if frame is None or not result.reading.numbers:
            frame = _require_frame(self._runner.get_status())
        size = _get_size(frame)
        frame_box = Box(0, 0, *size)
        items = list_correctables(result, size) or [Correctable("", frame_box, frame_box, False)]
        return {
            "image_id": self._snapshots.add(frame, frame.nbytes),
            "size": size,
            "items": [item.to_dict() for item in items],
        }


def _describe_region(status: RegionStatus) -> dict[str, Any]:
    region = status.region
    return {
        "name": _get_region_name(status),
        "region": asdict(region) if region else None,
        "definition": str(region) if region else None,
        "state": status.state,
        "age": status.age,
        "doubt": status.result.flag_reason,
        "numbers": [
            {"text": number.text, "line": number.line} for number in status.result.reading.numbers
        ],
        "latest_numbers": [
            {"text": number.text, "box": number.box} for number in status.latest.reading.numbers
        ],
    }


def _get_region_name(status: RegionStatus) -> str:
    return status.region.name if status.region else ""


def _get_size(frame: ImageArray) -> tuple[int, int]:
    return frame.shape[1], frame.shape[0]


def _require_frame(status: StreamStatus) -> ImageArray:
    if status.frame is None:
        abort(503, "no frame has arrived yet")
    return status.frame
