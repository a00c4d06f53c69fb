"""TensorFlow and Keras, configured and imported without log output. Import them from here."""

import os
from contextlib import nullcontext

from inkread.utils.console import suppress_native_stderr

VERBOSE = bool(os.environ.get("INKREAD_VERBOSE"))

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "0" if VERBOSE else "3")
# oneDNN is disabled by default on some AMD processors, where it trains about four times faster.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

with nullcontext() if VERBOSE else suppress_native_stderr():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()  # GPU discovery also writes to standard error

if not VERBOSE:
    tf.get_logger().setLevel("ERROR")

__all__ = ["VERBOSE", "keras", "tf"]
