"""Tuned thresholds of table reading.

A "pixel" is a pixel of the working image, unless stated otherwise. "Darkness" is the contrast
against the local background, from 0 (background) to 255 (black).
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RuleConfig:
    working_pixel_count: int = 2_000_000  # pixels; larger images are reduced to this area
    min_working_pixel_count: int = 800_000  # pixels; smaller images are enlarged to this area
    max_enlargement: float = 1.6  # ratio of working size to source size
    background_kernel_size: int = 15  # pixels; wider dark areas are background
    step_edge_weight: float = 0.4  # weight of the edge of a filled area, relative to a line
    side_offset: int = 5  # pixels from a rule to the background on either side of it
    max_dot_gap: int = 24  # pixels between the dots of a dotted rule
    dot_clutter_ratio: float = 2.0  # darkness of a dot, over that of the darker side of it
    line_clutter_ratio: float = 1.5  # darkness of a rule, over that of the lighter side of it
    min_uniformity: float = 0.4  # minimum darkness along a rule, over its mean darkness
    min_rule_darkness: int = 4  # darkness
    min_ink_darkness: int = 14  # darkness of anything but noise
    max_desk_brightness: float = 0.55  # over that of the paper
    min_shaded_rule_darkness: int = 25  # darkness of a rule on a surface as dark as a desk
    max_slope: float = 0.33  # rise over run, after the page's rotation is removed
    min_rotation: float = 4.0  # degrees; a smaller page rotation is left to the dewarping
    min_trace_length: int = 48  # pixels
    max_candidate_count: int = 12  # groups of traces that are examined on one page
    knot_spacing: int = 110  # pixels between the control points of the dewarping
    max_wobble: int = 10  # pixels that a dewarped rule may deviate from a straight line
    max_rule_gap: int = 12  # pixels of bare paper that do not end a rule
    max_occluded_length: int = 200  # pixels of a rule that writing may hide
    min_rule_spacing: int = 10  # pixels; closer lines are one double rule
    junction_tolerance: int = 10  # pixels by which a rule may stop short of a crossing rule
    min_rule_coverage: float = 0.55  # fraction of the table's extent, for a rule with gaps
    min_broken_coverage: float = 0.72  # the same, for a rule that writing often hides
    min_clear_fraction: float = 0.1  # of such a rule, in long parts with no writing next to them
    max_crowded_ratio: float = 0.5  # fraction with no writing next to it, over the median rule's
    min_partial_coverage: float = 0.2  # the same, for a rule that runs between crossing rules
    max_pattern_ratio: float = 0.42  # darkness of ruled paper, over that of lines drawn on it
    min_open_border_fraction: float = 0.45  # of the median cell size, beyond the last rule


@dataclass(frozen=True)
class WritingConfig:
    cell_size: int = 56  # pixels of the rectified table: the median row height or column width
    max_pixel_count: int = 3_000_000  # pixels of the rectified table
    min_darkness: int = 22  # darkness of the darkest pixel of a mark
    min_relative_darkness: float = 0.25  # the same, over that of the table's typical mark
    rule_half_width: int = 7  # pixels of the working image to each side of a border
    min_paper_ratio: float = 0.65  # brightness of the paper, over that of the table's median
    max_pattern_darkness: int = 60  # darkness of the long lines that are erased anywhere
    min_mark_size: float = 0.35  # text heights; a cell with only smaller marks is blank
    min_inverted_contrast: int = 45  # gray levels of light writing on a filled cell


@dataclass(frozen=True)
class StructureConfig:
    max_cut_fraction: float = 0.12  # of the marks; rules that cut more are the paper's pattern
    faint_rule_ratio: float = 0.5  # darkness of the paper's pattern, over that of the drawn rules
    max_spacer_size: float = 0.62  # of a small written band; a narrower blank one is a spacer
    min_oversize_ratio: float = 1.6  # of the median band; a larger one may lack a rule
    min_column_gap: float = 0.35  # text heights, where a rule is missing
    min_wide_column_gap: float = 1.3  # text heights, inside a ruled column of the usual width
    max_valley_depth: float = 0.3  # marks in a gap, over those in the smaller adjacent band
    min_skipped_row_pitch: float = 1.8  # row pitches; a longer step has a blank row in it
    max_unruled_row_gap: float = 3.5  # row pitches; a longer step starts another table
    min_merged_rule_darkness: int = 30  # darkness; a fainter rule may vanish without a merge
    min_number_fraction: float = 0.25  # of the written cells of a table that is not fully ruled
    min_edge_coverage: float = 0.7  # fraction of the inner borders that is drawn, on average


@dataclass(frozen=True)
class CellConfig:
    min_certain_confidence: float = 0.9  # probability; a cell below it is highlighted
    min_evidence_confidence: float = 0.7  # probability; such numbers show that a grid is a table
    min_word_aspect: float = 1.6  # width over height; narrower non-digits are marks
    min_numeric_fraction: float = 0.6  # of a column's written cells, for a column of numbers
    min_decimal_fraction: float = 0.5  # of a column's numbers, for a column of decimals
    min_outlier_ratio: float = 2.5  # of a column's upper quartile; above it a mark was missed
    format_weight: float = 4.0  # of a reading with its column's number of decimals, in a vote
    max_rival_ratio: float = 0.6  # votes of the second reading over the first; above it is a "?"
    min_speck_darkness: float = 0.45  # of the cell's darkest ink; a fainter speck is erased
    orientation_sample_count: int = 20  # cells that are read to find the orientation
    min_upright_score: float = 0.6  # mean confidence that makes other orientations unnecessary
    min_rotated_gain: float = 1.15  # score of another orientation, over that of the upright one


RULES = RuleConfig()
WRITING = WritingConfig()
STRUCTURE = StructureConfig()
CELLS = CellConfig()
