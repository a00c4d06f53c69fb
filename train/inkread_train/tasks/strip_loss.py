"""The loss of a strip model. data.strip_labels.py defines its labels."""

from typing import Any

import numpy as np

from inkread.array_types import Array, to_float32
from inkread.charset import BLANK, OTHER, PUNCTUATION
from inkread.recognition.ctc_decoder import BOX_UNIT, TIME_STEP_WIDTH
from inkread.recognition.line_crop import CROP_HEIGHT
from inkread_train.backend import keras, tf
from inkread_train.data.strip_labels import MODE_COLUMN, LabelMode

ops = keras.ops
ALIGNMENT_WEIGHT = 0.5
CENTER_WEIGHT = 0.4
POINT_WEIGHT = 4.0  # in the center loss; a missed point changes a value without a "?"
BOX_WEIGHT = 0.08
ROBUST_LOSS_SCALE = 8.0
DISTILLATION_TEMPERATURE = 2.0
MAX_BOX_OFFSET = 10.0  # box units
MAX_LOGIT = 16.0  # larger outputs are penalized, because they would coarsen the int8 scale


def compute_strip_loss(outputs: Any, labels: Any, classes: str) -> Any:
    outputs, class_count = outputs[:, 0], len(classes)
    logits, boxes = outputs[..., :class_count], outputs[..., class_count : class_count + 4]
    targets = ops.cast(labels[..., 0], "int32")
    modes = ops.one_hot(ops.cast(labels[:, 0, MODE_COLUMN], "int32"), len(LabelMode))
    is_rotated = modes[:, LabelMode.ROTATED]

    # Classes that a label does not distinguish are summed before CTC.
    merges = ops.einsum("bm,mij->bij", modes, _build_merge_matrices(classes))
    merged = ops.log(ops.matmul(ops.softmax(logits), merges) + 1e-9)
    all_blank_loss = -ops.sum(merged[..., classes.index(BLANK)], axis=1)
    loss = ops.where(targets[:, 0] < 0, all_blank_loss, compute_ctc_loss(merged, targets))
    loss *= 1 - is_rotated
    loss += modes[:, LabelMode.BOXES] * _compute_alignment_loss(logits, boxes, labels, classes)
    if outputs.shape[-1] > class_count + 4:
        logit = ops.max(outputs[..., class_count + 4], axis=1)
        loss += 2 * ops.binary_crossentropy(is_rotated, logit, from_logits=True)
    # Some real labels are wrong and some crops illegible, so large losses grow logarithmically.
    loss = ROBUST_LOSS_SCALE * ops.log1p(loss / ROBUST_LOSS_SCALE)
    return ops.mean(loss) + 0.1 * ops.mean(ops.relu(ops.abs(outputs) - MAX_LOGIT) ** 2)


def compute_distillation_loss(outputs: Any, teacher_outputs: Any, class_count: int) -> Any:
    """Return the Kullback-Leibler divergence from the teacher's classes, summed over time steps."""
    student, teacher = (
        ops.log_softmax(each[:, 0, :, :class_count] / DISTILLATION_TEMPERATURE)
        for each in (outputs, teacher_outputs)
    )
    divergence = ops.sum(ops.exp(teacher) * (teacher - student), axis=(1, 2))
    return DISTILLATION_TEMPERATURE * ops.mean(divergence)


def compute_ctc_loss(logits: Any, targets: Any) -> Any:
    """`targets` are padded with -1, and the last class is the blank."""
    # TensorFlow's kernel refuses an empty label, so the caller discards the loss of a placeholder.
    targets = tf.concat([tf.maximum(targets[:, :1], 0), targets[:, 1:]], axis=1)
    indices = tf.where(targets >= 0)
    return tf.compat.v1.nn.ctc_loss(
        tf.SparseTensor(indices, tf.gather_nd(targets, indices), tf.shape(targets, tf.int64)),
        logits,
        tf.fill(tf.shape(logits)[:1], tf.shape(logits)[1]),
        ignore_longer_outputs_than_inputs=True,
        time_major=False,
    )


def _build_merge_matrices(classes: str) -> Array:
    """Return, for each LabelMode, the matrix from predicted classes to labelled classes."""
    replacements = {
        LabelMode.MARKS: {",": ".", " ": BLANK, OTHER: BLANK},
        LabelMode.DIGITS: dict.fromkeys(PUNCTUATION + " " + OTHER, BLANK),
    }
    indices = [
        [classes.index(replacements.get(m, {}).get(c, c)) for c in classes] for m in LabelMode
    ]
    return np.eye(len(classes), dtype=np.float32)[indices]


def _compute_alignment_loss(logits: Any, boxes: Any, labels: Any, classes: str) -> Any:
    """Return the loss that ties each character to its box. CTC alone can emit it anywhere."""
    targets = ops.one_hot(ops.cast(labels[..., 0], "int32"), len(classes))
    is_present, is_other = (
        ops.sum(targets, axis=2)[:, None],
        targets[:, None, :, classes.index(OTHER)],
    )
    step_centers = (ops.cumsum(ops.ones_like(logits[:1, :, :1]), axis=1) - 0.5) * TIME_STEP_WIDTH
    left, right = labels[:, None, :, 1], labels[:, None, :, 2]
    distances = ops.abs(step_centers - (left + right) / 2)  # (sample, time step, character)
    max_distances = ops.maximum((right - left) * (0.35 + 0.15 * is_other), float(TIME_STEP_WIDTH))
    is_near = ops.cast(distances <= max_distances, "float32") * is_present
    # Every time step inside a word is OTHER, since a long word's center cannot be located.
    is_inside = ops.cast(distances < (right - left) / 2 - 2 * TIME_STEP_WIDTH, "float32")
    allows_blank = 1 - ops.max(is_inside * is_other, axis=2, keepdims=True)
    allowed = ops.minimum(ops.matmul(is_near, targets), 1.0)
    allowed += allows_blank * np.eye(len(classes), dtype=np.float32)[classes.index(BLANK)]
    alignment_loss = -ops.log(ops.sum(ops.softmax(logits) * allowed, axis=2) + 1e-6)

    has_box = is_near * (1 - is_other)
    nearest = ops.one_hot(ops.argmin(distances + 1000 * (1 - has_box), axis=2), labels.shape[1])
    origins = step_centers * to_float32([1, 1, 0, 0]) + to_float32([0, 0, 1, 1]) * CROP_HEIGHT / 2
    offsets = (ops.matmul(nearest, labels[..., 1:5]) - origins) / BOX_UNIT
    errors = ops.abs(boxes - ops.clip(offsets, -MAX_BOX_OFFSET, MAX_BOX_OFFSET))
    box_loss = ops.sum(errors, axis=2) * ops.max(has_box, axis=2)

    # CTC also lets a character spread thinly over time steps, none of which then wins.
    is_center = ops.cast(distances <= ops.min(distances, axis=1, keepdims=True), "float32")
    class_weights = to_float32([POINT_WEIGHT if each in ".," else 1 for each in classes])
    center_targets = ops.matmul(is_center, targets) * class_weights
    center_loss = -ops.sum(center_targets * ops.log_softmax(logits), axis=2)
    return ops.sum(
        ALIGNMENT_WEIGHT * alignment_loss + BOX_WEIGHT * box_loss + CENTER_WEIGHT * center_loss,
        axis=1,
    )
