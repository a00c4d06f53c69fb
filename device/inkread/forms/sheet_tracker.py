"""Frames in, one complete record for each sheet out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import cv2

from inkread.array_types import ImageArray
from inkread.forms.config import TRACKING
from inkread.forms.form_reader import (
    make_empty_results,
    map_results_to_image,
    read_aligned_regions,
)
from inkread.forms.sheet_signature import SheetSignature
from inkread.forms.template import Alignment, FormTemplate
from inkread.imaging.resize import ImagePyramid
from inkread.regions import NOT_THIS_FORM, Region, RegionResult

if TYPE_CHECKING:
    from inkread.reader import Reader

FRAMES_DISAGREE = "the frames give different readings"
NO_SHEET_HINT = "no sheet matches the template: the image shown is the template"
THUMBNAIL_SIDE = 160  # pixels


@dataclass(frozen=True)
class SheetUpdate:
    """The tracker's output for one frame."""

    state: Literal["current", "unstable"]
    results: tuple[RegionResult, ...]  # in frame pixels; empty unless a recorded sheet is in view
    template_results: tuple[RegionResult, ...]  # the same, in the template's pixels
    template: FormTemplate
    alignment: Alignment | None = None  # of the newest frame
    is_changed: bool = False  # every one of `results` is to be reported
    is_new_sheet: bool = False  # and to be recorded

    @property
    def hint(self) -> str | None:
        return None if self.alignment else NO_SHEET_HINT

    def render_preview(self) -> ImageArray:
        """Return the frame in the template's pixels, or the template if no sheet is in view."""
        if self.alignment is None:
            return self.template.gray_image
        return self.alignment.warp_box(self.template.box)[0]


class _Observation(NamedTuple):
    results: Sequence[RegionResult]  # in the template's pixels
    signature: SheetSignature


class SheetTracker:
    """Records a sheet once it has lain still for `min_stable_frames` separately read frames.

    A sheet is new if its handwriting differs from that of the last recorded sheet, or if it lies
    elsewhere after the form was out of view. A sheet that is only covered or nudged is not new.
    """

    def __init__(
        self,
        reader: "Reader",
        template: FormTemplate,
        regions: Sequence[Region],
        min_stable_frames: int,
    ) -> None:
        self._reader, self._template = reader, template
        self._min_stable_frames = min_stable_frames
        # With --agree 1, every frame stands alone.
        self._voting_delay, self._withdrawal_delay = (
            min_stable_frames * (factor if min_stable_frames > 1 else 1)
            for factor in (TRACKING.voting_factor, TRACKING.withdrawal_factor)
        )
        self._recorded: SheetSignature | None = None
        self._thumbnail: ImageArray | None = None
        self._skipped_count = 0
        self.set_regions(regions)

    def set_regions(self, regions: Sequence[Region]) -> None:
        """Replace the regions. The sheet in view is read again, but not recorded again."""
        self._template.check_regions(regions)
        self._regions = tuple(regions)
        self._was_absent = False
        self.reset()

    def reset(self) -> None:
        """Withdraw the values, for example after a gap in the frames."""
        self._window: list[_Observation] = []  # of a sheet that is not yet reported
        self._reported: SheetSignature | None = None
        self._unsupported_count = 0  # consecutive frames that do not show what is reported
        self._absence_reason: str | None = None
        self._absent_count = self._same_reason_count = 0
        self._update = self._create_empty_update("unstable")

    def process_frame(self, gray_image: ImageArray) -> SheetUpdate:
        self._update = replace(self._update, is_changed=False, is_new_sheet=False)
        if self._can_skip_frame(gray_image):
            return self._update
        alignment = self._template.align(gray_image, self._regions)
        self._unsupported_count += 1
        if alignment:
            self._observe_sheet(alignment)
        else:
            self._observe_absence(gray_image)
        if self._unsupported_count >= self._withdrawal_delay and self._update.state == "current":
            self._reported = None
            self._update = replace(self._create_empty_update("unstable"), is_changed=True)
        self._update = replace(self._update, alignment=alignment)
        return self._update

    def _can_skip_frame(self, gray_image: ImageArray) -> bool:
        scale = THUMBNAIL_SIDE / max(gray_image.shape)
        thumbnail = ImagePyramid(gray_image).get_level(scale)[0]
        if (
            self._update.state == "current"
            and self._unsupported_count == 0
            and self._skipped_count < TRACKING.refresh_interval
            and self._thumbnail is not None
            and self._thumbnail.shape == thumbnail.shape
            and cv2.norm(thumbnail, self._thumbnail, cv2.NORM_INF) <= TRACKING.max_idle_change
        ):
            self._skipped_count += 1
            return True
        self._thumbnail, self._skipped_count = thumbnail, 0
        return False

    def _observe_sheet(self, alignment: Alignment) -> None:
        self._absent_count = self._same_reason_count = 0
        results = read_aligned_regions(self._reader, self._template, self._regions, alignment)
        signature = SheetSignature(self._template, alignment, results)
        if self._reported and signature.has_same_writing(self._reported):
            self._window, self._unsupported_count = [], 0
            return
        if self._window and not (
            signature.measure_drift(self._window[0].signature) <= TRACKING.max_drift
            and signature.has_same_writing(self._window[0].signature)
        ):
            self._window = []
        self._window.append(_Observation(results, signature))
        if voted_results := self._vote_on_window():
            self._report_sheet(voted_results, signature, alignment)

    def _vote_on_window(self) -> list[RegionResult] | None:
        """Return each region's most frequent result, or None if more frames are needed."""
        if len(self._window) < self._min_stable_frames:
            return None
        voted_results, is_unanimous = [], True
        for versions in zip(*(each.results for each in self._window), strict=True):
            text, count = Counter(version.text for version in versions).most_common(1)[0]
            result = next(version for version in reversed(versions) if version.text == text)
            is_unanimous &= count == len(versions)
            if count < TRACKING.min_vote_fraction * len(versions):
                result = result._replace(problem=FRAMES_DISAGREE)
            voted_results.append(result)
        return voted_results if is_unanimous or len(self._window) >= self._voting_delay else None

    def _report_sheet(
        self, results: list[RegionResult], signature: SheetSignature, alignment: Alignment
    ) -> None:
        recorded = self._recorded
        is_new_sheet = (
            recorded is None
            or not signature.has_same_writing(recorded)
            or (self._was_absent and signature.measure_drift(recorded) > TRACKING.max_resting_drift)
        )
        self._recorded = self._reported = signature
        self._window, self._unsupported_count, self._was_absent = [], 0, False
        frame_results = tuple(map_results_to_image(results, alignment))
        self._update = SheetUpdate(
            "current", frame_results, tuple(results), self._template, alignment, True, is_new_sheet
        )

    def _observe_absence(self, gray_image: ImageArray) -> None:
        """Text in a frame that does not align is on another form, which is flagged."""
        result = self._reader.run_pipeline(gray_image, detect_orientation=False)
        has_text = (
            result.reading.numbers or len(result.regions) >= TRACKING.min_other_form_line_count
        )
        reason = NOT_THIS_FORM if has_text else None
        is_same_reason = reason == self._absence_reason
        self._same_reason_count = self._same_reason_count + 1 if is_same_reason else 1
        self._absence_reason, self._absent_count = reason, self._absent_count + 1
        if self._absent_count > 1:  # one frame that fails to align does not restart the window
            self._window = []
        self._was_absent |= self._absent_count >= self._withdrawal_delay
        update = self._create_empty_update("current", reason)
        is_reported = not self._reported and self._update.state == "current"
        if is_reported and self._update.results == update.results:
            self._unsupported_count = 0
        elif self._same_reason_count >= self._withdrawal_delay:
            self._reported, self._unsupported_count = None, 0
            self._update = replace(update, is_changed=True)

    def _create_empty_update(
        self, state: Literal["current", "unstable"], flag_reason: str | None = None
    ) -> SheetUpdate:
        results = tuple(make_empty_results(self._regions, flag_reason))
        return SheetUpdate(state, results, results, self._template)
