"""The tuned thresholds of template alignment and sheet tracking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AlignmentConfig:
    """A "sheet pixel" is a pixel of the template, scaled to `sheet_side`."""

    sheet_side: int = 400  # pixels along the longer side of the template's sheet
    max_stroke_width: int = 9  # pixels at any working scale; wider dark areas are background

    # Keypoint matching, which proposes homographies
    search_side: int = 640  # pixels along the image's longer side in the first pass
    fast_keypoint_count: int = 250  # in the first pass
    exhaustive_keypoint_count: int = 500  # in each later pass
    sheet_search_sides: tuple[int, ...] = (520, 330)  # pixels; later passes crop to the sheet
    image_search_sides: tuple[int, ...] = (640, 1280)  # pixels; the last passes do not
    template_sides: tuple[int, ...] = (230, 280, 340, 410, 500, 610)  # sheet sizes, pixels
    template_keypoint_count: int = 350  # for each of template_sides
    max_descriptor_distance: int = 64  # bits of 256
    similarity_tolerance: float = 14.0  # sheet pixels; allows for perspective
    keypoint_tolerances: tuple[float, ...] = (16, 14, 10, 7, 5)  # sheet pixels, per iteration
    min_match_count: int = 8
    max_hypothesis_count: int = 3  # per pass
    max_stretch: float = 2.5  # the largest ratio between two local scales of a homography

    # Patch tracking, which refines a homography and verifies it
    patch_side: int = 16  # sheet pixels
    max_patch_count: int = 90
    min_patch_count: int = 10  # visible, outside the regions
    patch_tolerances: tuple[float, ...] = (16, 6, 3)  # sheet pixels, per iteration
    max_curl: float = 4.5  # sheet pixels of residual for a patch that counts as found
    min_patch_correlation: float = 0.7  # normalized cross-correlation
    search_radius: int = 10  # sheet pixels, for a rule's patch that tracking lost
    max_refinement_count: int = 3
    min_visible_fraction: float = 0.5  # of the patches
    min_patch_fraction: float = 0.45  # of visible patches; writing in the template never matches
    min_text_distance: int = 12  # sheet pixels from any rule; nearer patches may be writing
    min_text_patch_count: int = 6
    min_text_fraction: float = 0.55  # of the other visible patches, which are mostly printed text
    conclusive_text_fraction: float = 0.88  # no other hypothesis is tried above this
    min_rule_length: int = 34  # sheet pixels; longer than a straight stroke of handwriting
    min_rule_fraction: float = 0.85  # of the visible pixels of printed rules
    min_local_rule_fraction: float = 0.92  # the same around one region
    local_patch_count: int = 10  # the patches that verify a region without rules
    min_local_patch_fraction: float = 0.4


@dataclass(frozen=True)
class TrackingConfig:
    """Each `*_factor` is a frame count, in multiples of `min_stable_frames` (--agree)."""

    voting_factor: int = 2  # before a record whose frames disagree on a value
    withdrawal_factor: int = 2  # before the values of a sheet that is not seen are withdrawn
    min_vote_fraction: float = 0.7  # of a sheet's frames, for a value that is not flagged
    max_drift: float = 0.015  # sheet sides, over the frames of one record
    max_resting_drift: float = 0.004  # sheet sides; a sheet that moved less was only covered
    min_other_form_line_count: int = 3  # text lines in a frame that shows another form
    max_idle_change: int = 6  # gray levels in a thumbnail; a smaller change skips the frame
    refresh_interval: int = 30  # frames; an unchanged scene is read again after this many

    # Comparison of the writing on two sheets. A fraction is of the ink that the other lacks.
    signature_height: int = 48  # pixels of a region's ink image
    min_new_writing_fraction: float = 0.05  # in one region
    min_new_value_fraction: float = 0.01  # in one region, if its value differs too
    min_new_ink_count: int = 30  # sheet pixels, both added and removed, anywhere on the sheet
    max_background_change: float = 0.1  # relative; a larger change is a hand or a shadow


@dataclass(frozen=True)
class DecodingConfig:
    min_edit_odds: float = 0.3  # probability of an edited text relative to the text as read
    min_edit_margin: float = 5.0  # times the odds of all other texts that fit the constraints
    min_height_ratio: float = 0.5  # between two digits that are joined
    max_digit_gap: float = 3.0  # digit heights
    max_box_tilt: int = 4  # degrees
    min_separator_coverage: float = 0.93  # of a box's height
    min_border_coverage: float = 0.6  # of a region's width


ALIGNMENT = AlignmentConfig()
TRACKING = TrackingConfig()
DECODING = DecodingConfig()
