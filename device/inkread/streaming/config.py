"""Tuned thresholds of motion detection, the image-quality hints and the stabilizer."""

from dataclasses import dataclass

DEFAULT_MIN_STABLE_FRAMES = 4


@dataclass(frozen=True)
class MotionConfig:
    thumbnail_pixel_count: int = 160 * 120
    noise_factor: float = 7  # mean absolute differences: about 5.6 standard deviations
    min_change: int = 3  # gray levels; a smaller difference is never a change
    max_noise: int = 14  # gray levels; a larger difference is always a change
    motion_level: float = 0.1  # difference in log brightness
    min_motion_fraction: float = 0.004  # of the compared pixels
    motion_margin: float = 3  # digit heights around the text
    tracked_digit_count: int = 7  # at most; their median translation is the page's
    occlusion_level: float = 0.13  # difference in log brightness


@dataclass(frozen=True)
class ImageQualityConfig:
    dark_level: int = 50  # gray level
    dark_percentile: int = 75  # of the frame, so that a lamp or a reflection does not count
    min_digit_height: int = 13  # frame pixels
    high_confidence: float = 0.8  # probability, for a digit to count as read
    noise_factor: float = 2.5  # times the stroke filter's median response, which is noise
    max_text_aspect: float = 15  # length over thickness; a longer component is a ruled line

    # Pixels; focus is measured on the smallest pyramid level that is as long as each.
    focus_sides: tuple[int, ...] = (480, 240, 120)
    focus_kernel_size: int = 31  # pixels of that level; wider than a blurred stroke
    min_blurred_contrast: int = 6  # gray levels above the noise
    max_edge_width: float = 4.4  # pixels of that level: contrast over the steepest slope
    max_read_edge_fraction: float = 0.1  # of the digit height, if digits were read

    size_side: int = 960  # pixels; as `focus_sides`, for the text size
    size_kernel_size: int = 9  # pixels; wider than a stroke of small text
    min_small_contrast: int = 14  # gray levels above the noise
    max_small_candidates: int = 100  # components examined, which bounds the time
    min_small_height: int = 4  # pixels
    min_small_aspect: float = 1.15  # width over height, so that a speck is not text
    min_column_variation: float = 0.1  # standard deviation over mean; a dash has none
    ground_margin: int = 24  # pixels around small text
    ground_percentiles: tuple[int, int] = (15, 95)  # their spread is the ground's variation
    max_ground_variation: float = 0.35  # of the text's contrast; more is a texture or an object


@dataclass(frozen=True)
class StabilizerConfig:
    """Each `*_factor` is a frame count, in multiples of `min_stable_frames` (--agree)."""

    empty_delay_factor: int = 2  # before an empty reading
    low_confidence_delay_factor: int = 3  # before a flagged reading; also the voting window
    motion_timeout_factor: int = 15  # before a reading that is near motion or partly occluded
    contradiction_timeout_factor: int = 6  # before a value that the frames contradict is withdrawn
    occlusion_timeout_factor: int = 25  # before a value that is only occluded is withdrawn
    high_confidence: float = 0.8  # probability; two such digits that differ are a conflict
    min_vote_fraction: float = 0.75  # of the summed confidence, for a digit to win a vote
    max_digit_offset: float = 0.3  # digit heights, between two boxes of the same digit
    max_page_displacement: float = 0.5  # digit heights, over `min_stable_frames` frames
    refresh_interval: int = 60  # frames; an unchanged region is inferred again after this many


STABILIZER = StabilizerConfig()
MOTION = MotionConfig()
IMAGE_QUALITY = ImageQualityConfig()
