"""Camera simulation: shadows, glare, blur, noise, sharpening and JPEG."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread_train.synth.sampler import RandomSampler


def simulate_camera(
    sampler: RandomSampler, scene: Array, height: float, darkness: float, noise_gain: float = 1.0
) -> ImageArray:
    """Degrade the reflectance `scene`, keeping text of this `height` and `darkness` legible.

    `noise_gain` scales the blur and the noise, as reducing a frame does.
    """
    shape, side = scene.shape, max(scene.shape)
    exposure = sampler.uniform(100, 255)
    is_clean = sampler.sample_bernoulli(0.3)  # even light and a low-noise sensor
    if darkness < 0.4:  # overexposure would erase faint ink
        exposure = min(exposure, 215)
    light = 1 + sampler.sample_smooth_noise(
        shape, side * sampler.uniform(0.5, 1.2)
    ) * sampler.uniform(0, 0.16)
    if not is_clean and sampler.sample_bernoulli(0.3):
        edge = sampler.sample_smooth_noise(shape, side * sampler.uniform(0.4, 1)) + sampler.gauss(
            0, 0.6
        )
        light *= 1 - sampler.uniform(0.15, 0.6) * (edge * sampler.sample_log_uniform(1.5, 30)).clip(
            0, 1
        )
    image = scene * light.clip(0.2, 1.15) * np.float32(exposure)
    if sampler.sample_bernoulli(0.07):
        glare = np.zeros(shape, np.float32)
        center = (sampler.uniform(0, shape[1]), sampler.uniform(0, shape[0]))
        axes = (side * sampler.uniform(0.05, 0.4), side * sampler.sample_log_uniform(0.02, 0.15))
        cv2.ellipse(glare, (center, axes, sampler.uniform(0, 180)), 1, -1)
        image += cv2.blur(glare, (sampler.randint(3, 25),) * 2) * sampler.uniform(20, 90)

    if sampler.sample_bernoulli(0.35 if is_clean else 0.8):
        blur = min(
            sampler.uniform(
                0.3, max(0.7, height * sampler.sample_weighted({0.025: 5, 0.06: 4, 0.085: 1}))
            ),
            4,
        )
        blur *= noise_gain
        image = cv2.GaussianBlur(image, (0, 0), blur, sigmaY=blur * sampler.uniform(0.7, 1.2))
    noise = min(
        sampler.sample_log_uniform(*((0.1, 1) if is_clean else (0.3, 7))),
        exposure * darkness * 0.06,
    )
    noise *= noise_gain
    image += sampler.sample_smooth_noise(shape, sampler.sample_weighted({1.0: 2, 1.8: 1})) * noise
    if sampler.sample_bernoulli(0.25):
        amount = sampler.uniform(0.3, 1.3)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (5, 5)), -amount, 0)
    gray_image: ImageArray = image.clip(0, 255).astype(np.uint8)
    if sampler.sample_bernoulli(0.4 * noise_gain):
        quality = sampler.randint(35 if height > 16 and darkness > 0.3 else 70, 95)
        jpeg = cv2.imencode(".jpg", gray_image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        gray_image = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    return gray_image
