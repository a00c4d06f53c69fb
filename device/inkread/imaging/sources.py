"""One-call decoding of any supported input."""

from inkread.array_types import ImageArray
from inkread.imaging.pages import ImageSource, open_page


def load_gray_image(image: ImageSource) -> ImageArray:
    """Return the first page of `image` as an upright grayscale array, at full size."""
    with open_page(image) as page:
        return page.decode_gray().gray_image
