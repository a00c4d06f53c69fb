"""Every tuned threshold of the path from a frame to a reading, with its unit.

"Input pixels" are those of the detector's input. "Heights" are multiples of a text line's height.
"""

from typing import NamedTuple


class DetectionConfig(NamedTuple):
    initial_pixel_count: int = 160 * 120  # input pixels of the first pass
    min_input_side: int = 64  # input pixels; a smaller image is enlarged
    min_text_height: float = 10.0  # input pixels; smaller text causes a pass at twice the scale
    max_text_height: float = 60.0  # input pixels; larger text is kept from the previous pass
    min_score: float = 0.65  # mean kernel probability; a region or pass below it is uncertain
    max_search_scale: float = 0.45  # below this scale, an empty or unclear pass is repeated
    kernel_threshold: float = -1.0  # logit
    min_region_height: float = 6.0  # image pixels
    batch_size: int = 16  # regions; recognition stops after a weak batch without a number
    envelope_deviations: float = 1.5  # standard deviations of a line's edges that its box covers
    steep_angle: float = 0.2  # radians; a steeper line takes its angle from its shape alone
    max_merge_offset: float = 0.3  # heights, across the line
    min_merge_height_ratio: float = 0.6  # of the lower region's height to the higher's


class RecognitionConfig(NamedTuple):
    side_margin: float = 0.7  # heights, on each side of a region
    min_candidate_probability: float = 0.2  # of any character at a time step; less is ignored
    same_character_distance: float = 0.42  # character widths, between the centers of two boxes
    min_space_presence: float = 0.75  # probability, for a gap to separate two numbers
    min_certainty: float = 0.9  # probability; a less certain line goes to the next stage
    refined_height: float = 1.17  # of that crop's region, in heights of the recognized digits
    tta_zoom: float = 1.12  # ratio between the heights at which that crop is read


class LayoutConfig(NamedTuple):
    # A logistic regression, fitted on held-out scenes, scores each segment. Its first term is the
    # logit of the mean digit presence; these weights are in the same unit.
    digit_count_weight: float = 1.2  # for the logarithm of the digit count
    other_fraction_weight: float = -2.3  # for the fraction of characters that are not numeric
    empty_fraction_weight: float = -2.7  # for the fraction of regions without a digit
    min_image_logit: float = 2.3  # of an image's best segment
    min_segment_logit: float = 0.6
    max_duplicate_overlap: float = 0.5  # intersection over the smaller of two character boxes
    omission_margin: float = 0.2  # heights; a digit center this near a character box is explained
    max_line_offset: float = 0.6  # heights, between two segments of one line
    min_rotated_fraction: float = 0.7  # of the text's area, to try another orientation
    rotation_margin: float = 0.6  # digits by which a rotated reading must beat the upright one


DETECTION, RECOGNITION, LAYOUT = DetectionConfig(), RecognitionConfig(), LayoutConfig()
