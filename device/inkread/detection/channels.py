"""The output channels of an ink model. Its metadata's `classes` has one letter for each."""

# A model of format 1 has only the first two, and its text channel covers whole strokes.
INK_CLASSES = "wlhocsd"
(
    TEXT,  # logit of the kernel: the middle third of a text line's height
    POLARITY,  # logit of light ink on a dark background
    LOG_HEIGHT,  # log2 of the line's height in units of REFERENCE_HEIGHT
    CENTER_OFFSET,  # to the line's center, across the line, in quarters of its height
    ANGLE_COS,  # of twice the line's angle, so that opposite directions are equal
    ANGLE_SIN,
    DIGIT_CENTER,  # logit of the center of a digit
) = range(len(INK_CLASSES))

OUTPUT_STRIDE = 2  # input pixels for each output pixel
KERNEL_FRACTION = 1 / 3  # of a line's height
MAX_GAP = 1.5  # line heights; a wider gap between two characters ends a line
REFERENCE_HEIGHT = 24  # input pixels
# All channels share one int8 scale, so the geometry channels are multiplied up to logit range.
GEOMETRY_GAIN = 4.0
