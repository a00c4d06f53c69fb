"""Scenes with known text: pages in several layouts, and tight crops of one field."""

import math
from itertools import pairwise

import numpy as np

from inkread.charset import DIGITS, OTHER
from inkread_train.synth.handwriting.line_renderer import LineRenderer
from inkread_train.synth.handwriting.pens import draw_paths
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.print_renderer import PrintRenderer
from inkread_train.synth.rendered_line import RenderedLine, Renderer
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.boxed_digits import render_boxed_digits, render_table_row
from inkread_train.synth.scene.camera import simulate_camera
from inkread_train.synth.scene.canvas import Canvas, Scene
from inkread_train.synth.scene.clutter import ImageShape
from inkread_train.synth.scene.paper import make_dotted
from inkread_train.synth.scene.photographs import render_background
from inkread_train.synth.text import Token, sample_tokens

PRINT_PROBABILITY = 0.12
PROSE_PROBABILITY = 0.15  # of printed lines
BOXED_PROBABILITY = 0.1
TILT_PROBABILITY = 0.13  # of a page, by up to 49 degrees


class SceneComposer:
    """`is_clean` gives what people write for a camera: careful, thin and sharp, on plain paper."""

    def __init__(self, bank: ShapeBank, sampler: RandomSampler, is_clean: bool = False) -> None:
        self.bank, self.sampler, self.is_clean = bank, sampler, is_clean
        is_printed = not bank.corpus.single_writer and sampler.sample_bernoulli(PRINT_PROBABILITY)
        self.renderer: Renderer = (
            PrintRenderer(sampler) if is_printed else LineRenderer(bank, sampler)
        )
        self.noise_gain = sampler.sample_log_uniform(0.12, 0.5) if is_clean else 1.0
        if is_clean and isinstance(self.renderer, LineRenderer):
            self.renderer.use_careful_style()
            self.renderer.aspect_ratio = sampler.sample_log_uniform(0.72, 1.25)
            self.renderer.noise_probability /= 2
            self.renderer.pen.width *= sampler.uniform(0.45, 1)

    def compose_page(
        self, shape: ImageShape, height: float, empty_probability: float = 0.17
    ) -> Scene:
        """Return a page whose main text is `height` pixels high, or a scene without text."""
        sampler = self.sampler
        angle = sampler.gauss(0, sampler.sample_weighted({0.035: 78, 0.17: 15}))
        if sampler.sample_bernoulli(TILT_PROBABILITY):
            angle = sampler.uniform(-0.85, 0.85)
        canvas = Canvas(sampler, self.bank.corpus, shape, self.renderer.pen, height, angle)
        canvas.noise_gain = self.noise_gain
        if sampler.sample_bernoulli(empty_probability):
            if sampler.sample_bernoulli(0.3):
                return canvas.render_scene()
            background = render_background(sampler, self.bank.corpus, shape)
            return Scene(simulate_camera(sampler, background, 25, 0.8, self.noise_gain), [])
        row_capacity = min(shape) / height
        layouts = {
            self._add_rows: 10.0,
            self._add_single_digit: 1.0 if row_capacity > 2.5 else 12.0,
            self._add_scattered: 4.0 * (row_capacity > 2.2),
            self._add_diagonal: 1.5 * (row_capacity > 3),
            self._add_column: 2.5 * (row_capacity > 4),
            self._add_fractions: 0.7 * (row_capacity > 3),
            self._add_table: 2.2 * (row_capacity > 5),
            self._add_full_page: 1.0 * (row_capacity > 9),
        }
        sampler.sample_weighted(layouts)(canvas)
        if height > 14 and not canvas.has_table and sampler.sample_bernoulli(0.2):
            renderer = sampler.choice([self.renderer, PrintRenderer(sampler)])
            note_height = sampler.sample_log_uniform(max(6, 0.12 * height), 0.6 * height)
            self._add_at_random_position(
                canvas, renderer.render_line(self._sample_tokens(6), note_height)
            )
        return canvas.render_scene()

    def compose_field(self, max_length: int, height: float) -> Scene:
        """Return a tight crop of one line, like a table cell or the amount on a cheque."""
        style = "number" if self.sampler.sample_bernoulli(0.5) else ""
        return self._crop_tightly(self._render_line(max_length, height, style))

    def compose_word_field(self, height: float) -> Scene:
        """Return a tight crop of one real word, if the corpus has any, and else of a drawn one."""
        self.renderer = renderer = LineRenderer(self.bank, self.sampler)
        renderer.word_source, renderer.uses_bitmaps = "words", self.sampler.sample_bernoulli(0.6)
        tokens = self._sample_tokens(4, "words")[:1]
        return self._crop_tightly(renderer.render_line(tokens, height))

    def compose_glyph(self) -> Scene:
        """Return one bold digit that fills a small square image, as in MNIST."""
        sampler, renderer = self.sampler, LineRenderer(self.bank, self.sampler)
        renderer.use_careful_style()
        renderer.pen.width = sampler.uniform(0.08, 0.22)
        digit, height = sampler.choice(DIGITS + "111"), sampler.uniform(16, 40)
        side = round(height * sampler.uniform(1.1, 1.7))
        canvas = Canvas(sampler, self.bank.corpus, (side, side), renderer.pen, height, 0, True)
        canvas.is_digital, canvas.is_light_on_dark = (
            sampler.sample_bernoulli(0.5) for _ in range(2)
        )
        canvas.add_line(renderer.render_line([Token(digit, digit, 0)], height), side / 2, side / 2)
        return canvas.render_scene()

    def compose_stroke_field(self, text: str, strokes: list[np.ndarray], height: float) -> Scene:
        """Return a field with recorded pen strokes, as a single token whose label is OTHER."""
        self.renderer = renderer = LineRenderer(self.bank, self.sampler)
        return self._crop_tightly(renderer.render_strokes(Token(text, OTHER, 0), strokes, height))

    def _crop_tightly(self, line: RenderedLine) -> Scene:
        sampler, height = self.sampler, line.height
        left, right = (
            height * max(sampler.choice([0.3, 1.5]) * sampler.uniform(-0.6, 1), -0.25)
            for _ in range(2)
        )
        above, below = (
            height * sampler.choice([0.25, 0.8]) * sampler.uniform(-0.2, 1) for _ in range(2)
        )
        line_height, line_width = line.ink.shape
        shape = (
            max(round(line_height + above + below), 12),
            max(round(line_width + left + right), 12),
        )
        canvas = Canvas(
            sampler,
            self.bank.corpus,
            shape,
            self.renderer.pen,
            height,
            sampler.gauss(0, 0.04),
            True,
        )
        canvas.noise_gain = self.noise_gain
        x, y = left + line_width / 2, above + line_height / 2
        canvas.add_line(line, x, y)
        if sampler.sample_bernoulli(0.12):  # the edge of the text in the cell above or below
            neighbor = self._render_line(4, height)
            overhang = neighbor.ink.shape[0] / 2 - height * sampler.uniform(0.2, 0.42)
            canvas.add_line(
                neighbor,
                x + sampler.gauss(0, height),
                sampler.choice([-overhang, shape[0] + overhang]),
            )
        return canvas.render_scene()

    def _sample_tokens(self, max_length: int, style: str = "") -> list[Token]:
        return sample_tokens(self.sampler, max_length, style, self.bank.corpus.vocabulary)

    def _render_line(self, max_length: int, height: float, style: str = "") -> RenderedLine:
        if max_length > 2 and height > 9 and self.sampler.sample_bernoulli(BOXED_PROBABILITY):
            render = self.sampler.choice([render_boxed_digits, render_table_row])
            return render(self.renderer, self.sampler, max_length, height)
        if isinstance(self.renderer, PrintRenderer) and self.sampler.sample_bernoulli(
            PROSE_PROBABILITY
        ):
            style = "words"
        return self.renderer.render_line(self._sample_tokens(max_length, style), height)

    def _add_at_random_position(self, canvas: Canvas, line: RenderedLine) -> None:
        sampler, angle = self.sampler, canvas.angle + self.sampler.gauss(0, 0.08)
        for _ in range(8):
            y, x = (sampler.uniform(0.05, 0.95) * side for side in canvas.shape)
            if canvas.add_line_if_free(line, x, y, angle):
                return

    def _add_single_digit(self, canvas: Canvas) -> None:
        line = self.renderer.render_line(self._sample_tokens(1, "digits"), canvas.height)
        free_space = np.maximum(np.subtract(canvas.shape, line.ink.shape), 0)
        y, x = np.divide(canvas.shape, 2) + free_space * [
            self.sampler.uniform(-0.5, 0.5) for _ in range(2)
        ]
        canvas.add_line(line, x, y, min(max(canvas.angle, -0.3), 0.3))

    def _add_rows(self, canvas: Canvas) -> None:
        sampler, height, angle = self.sampler, canvas.height, canvas.angle
        page_height, page_width = canvas.shape
        pitch = height * sampler.sample_log_uniform(1.12, 2.3)
        row_count = min(
            sampler.sample_weighted({1: 3.5, 2: 2, 3: 2, 8: 3}), max(1, int(page_height / pitch))
        )
        free_height = max(page_height - (row_count - 1) * pitch - 1.15 * height, 0)
        y = 0.55 * height + sampler.uniform(0, free_height)
        max_length = sampler.sample_weighted({max(1, min(int(page_width / height), 14)): 8, 1: 1.5})
        # Rows of one style, as in a list, a matrix or a column of figures.
        styles = {"": 5, "spaced": 2 + 3 * self.is_clean, "numbers": 1, "words": 1.2}
        style = sampler.sample_weighted(styles) if max_length > 2 else ""
        alignment = sampler.uniform(-0.5, 0.5) if sampler.sample_bernoulli(0.6) else None
        for row in range(row_count):
            line = self._render_line(max_length, height * sampler.uniform(0.88, 1.12), style)
            if line.ink.shape[1] > 1.05 * page_width:
                token_count = max(int(len(line.tokens) * page_width / line.ink.shape[1]), 1)
                line = self.renderer.render_line(line.tokens[:token_count], line.height)
            offset = (alignment or sampler.uniform(-0.5, 0.5)) * max(
                page_width - line.ink.shape[1], 0
            )
            row_y = y + row * pitch / math.cos(angle) + offset * math.tan(angle)
            canvas.add_line(line, page_width / 2 + offset, row_y, angle + sampler.gauss(0, 0.012))

    def _add_scattered(self, canvas: Canvas) -> None:
        sampler = self.sampler
        size_ratio = sampler.sample_weighted({1.15: 3, 1.5: 2, 2.2: 1.5})
        for _ in range(sampler.sample_weighted({2: 1, 4: 2, 7: 2, 14: 1})):
            height = max(canvas.height * sampler.sample_log_uniform(1 / size_ratio, size_ratio), 5)
            tokens = self._sample_tokens(sampler.sample_weighted({1: 8, 2: 1.5, 3: 1}), "digits")
            if sampler.sample_bernoulli(0.05):
                tokens = [Token(sampler.choice("+*=-✓→"), OTHER, 0)]
            self._add_at_random_position(canvas, self.renderer.render_line(tokens, height))

    def _add_diagonal(self, canvas: Canvas) -> None:
        """Add upright digits that step down, up or straight down the page."""
        sampler, height = self.sampler, canvas.height
        direction = sampler.choice(
            [sampler.uniform(0.3, 1.2), sampler.uniform(-1.2, -0.3), math.pi / 2]
        )
        step = (
            height
            * sampler.uniform(1.1, 1.7)
            * np.array([math.cos(direction), math.sin(direction)])
        )
        tokens = self._sample_tokens(sampler.randint(3, 9), "digits")
        for index, token in enumerate(tokens):
            x, y = np.divide(canvas.shape[::-1], 2) + step * (index - len(tokens) / 2 + 0.5)
            line = self.renderer.render_line([token], height * sampler.uniform(0.85, 1.15))
            canvas.add_line_if_free(line, x, y, sampler.gauss(0, 0.06))

    def _add_column(self, canvas: Canvas) -> None:
        """Add short numbers in close rows, which must not be detected as one large character."""
        sampler, height = self.sampler, canvas.height
        canvas.angle = sampler.gauss(0, 0.03)
        pitch, length = height * sampler.uniform(1.1, 1.45), sampler.choice([1, 1, 2, 2, 3])
        row_count = min(sampler.randint(3, 9), int(0.9 * canvas.shape[0] / pitch))
        x = sampler.uniform(0.2, 0.8) * canvas.shape[1]
        y = sampler.uniform(0, canvas.shape[0] - row_count * pitch) + pitch / 2
        for row in range(row_count):
            line = self.renderer.render_line(self._sample_tokens(length, "digits"), height)
            canvas.add_line(line, x + sampler.gauss(0, 0.06) * height, y + row * pitch)

    def _add_fractions(self, canvas: Canvas) -> None:
        """Add a row of stacked fractions, each followed by an operator and possibly an integer."""
        sampler, height = self.sampler, canvas.height
        canvas.angle = 0.0
        x, y = (
            sampler.uniform(0, 0.4) * canvas.shape[1],
            sampler.uniform(0.35, 0.65) * canvas.shape[0],
        )
        while x < canvas.shape[1] - 2 * height:
            terms = [self._render_line(sampler.randint(1, 2), height, "digits") for _ in range(2)]
            width = max(term.ink.shape[1] for term in terms) * sampler.uniform(0.9, 1.4)
            for term, side in zip(terms, (-1, 1), strict=True):
                canvas.add_line(
                    term, x + width / 2, y + side * height * sampler.uniform(0.62, 0.95)
                )
            bar = np.array([[x, y], [x + width, y + sampler.gauss(0, 0.05) * height]])
            draw_paths(canvas.ink, [bar], self.renderer.pen.compute_thickness(height), 210)
            tokens = [Token(sampler.choice("+*="), OTHER, 0)]
            if sampler.sample_bernoulli(0.5):
                tokens += self._sample_tokens(1, "digits")
            line = self.renderer.render_line(tokens, height)
            canvas.add_line(line, x + width + line.ink.shape[1] / 2, y)
            x += width + line.ink.shape[1]

    def _add_table(self, canvas: Canvas) -> None:
        sampler, height = self.sampler, canvas.height
        canvas.has_table = True
        canvas.angle = angle = min(max(canvas.angle, -0.2), 0.2)
        rotation = np.array(
            [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
        )
        max_length = sampler.sample_weighted({1: 2, 3: 3, 4: 2})
        style = "digits" if max_length == 1 else ""
        cells = [
            self.renderer.render_line(
                self._sample_tokens(sampler.randint(1, max_length), style), height
            )
            for _ in range(8)
        ]
        row_height = height * sampler.uniform(1.25, 2.4)
        column_width = max(cell.ink.shape[1] for cell in cells) * sampler.uniform(0.95, 1.4)
        xs, ys = (
            (np.arange(count + 1) - count / 2) * size
            for size, side in zip(
                (max(column_width, 1.5 * height), row_height), canvas.shape[::-1], strict=True
            )
            for count in [min(max(int(side * sampler.uniform(0.6, 1.2) / size), 1), 12)]
        )
        center, fill_probability = np.divide(canvas.shape[::-1], 2), sampler.choice([0.4, 0.8, 1.0])
        for top, bottom in pairwise(ys):
            for left, right in pairwise(xs):
                if sampler.sample_bernoulli(fill_probability):
                    cell = sampler.choice(cells)
                    x = (left + right) / 2 + sampler.uniform(-0.4, 0.4) * max(
                        right - left - cell.ink.shape[1], 0
                    )
                    y = (top + bottom) / 2 + sampler.gauss(0, 0.1) * (row_height - height)
                    canvas.add_line(cell, *(np.array([x, y]) @ rotation + center))
        paths = [[(x, ys[0]), (x, ys[-1])] for x in xs if sampler.sample_bernoulli(0.97)]
        paths += [[(xs[0], y), (xs[-1], y)] for y in ys]
        wobble = sampler.choice([0, 0, 0.1]) * height
        rules = [
            np.array(path) @ rotation + center + sampler.sample_white_noise(2, 2) * wobble
            for path in paths
        ]
        draw_paths(canvas.rules, rules, 1 + height * sampler.uniform(0, 0.09))
        if sampler.sample_bernoulli(0.1):
            canvas.rules = make_dotted(sampler, canvas.rules, height)

    def _add_full_page(self, canvas: Canvas) -> None:
        """Fill the page with small text, which must not be classified as a texture."""
        sampler, height = self.sampler, canvas.height
        canvas.angle = min(max(canvas.angle, -0.1), 0.1)
        style = sampler.choice(["", "numbers", "number", "spaced", "words", "words"])
        lines = [
            self.renderer.render_line(self._sample_tokens(10, style), height) for _ in range(7)
        ]
        margin, pitch = sampler.uniform(0, 30), height * sampler.sample_log_uniform(1.2, 2.2)
        for y in np.arange(margin + height, canvas.shape[0] - margin, pitch).tolist():
            x = margin
            while x < canvas.shape[1] - margin - 2 * height:
                line = sampler.choice(lines)
                x += line.ink.shape[1] / 2
                canvas.add_line(line, x, y + (x - canvas.shape[1] / 2) * canvas.angle)
                x += line.ink.shape[1] / 2 + 0.5 * height
