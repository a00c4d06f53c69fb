"""Random line content: tokens, each with its label and the gap before it."""

from collections.abc import Sequence
from typing import NamedTuple

from inkread.charset import DIGITS, OTHER, PUNCTUATION, UNREADABLE
from inkread_train.synth.handwriting.templates import CURSIVE_X
from inkread_train.synth.sampler import RandomSampler

CONSONANTS, VOWELS = "bccddfgghhjkllmmnnnpprrrsssttttvwxyz", "aaeeeiioou"
# Single letters, and the letters that are excluded from them for resembling a digit.
SINGLE_LETTERS = "AAACEFHKMNRUVWXXYacdehkmnruvwxxxy"
DIGIT_LIKE_LETTERS = frozenset("OoIliZzSsgqbGBDPTJLj")
VARIABLES = "xxxxxyyyyaaanmkctpd" + 4 * CURSIVE_X
UNITS = "% % % ° °C °F kg cm mm km m ml mg h min pts pm am V W A x € $ th nd st er"
TERMINATORS = ". . . , .- - = .- -. .. -- # # ,- .= ) : ✓"
DATE_PATTERNS = (
    "2/2 2/2 1/1 1/2 2/2/2 2/2/4 1/1/2 2:2 2:2 1:2 2:2:2 2-2 2-2-2 2.2.2"  # digit counts
)
STANDALONE_SYMBOLS = '✓✓✓**+--=≡→△?"卌'
OPERATORS = {"+": 5, "-": 5, "*": 5, "/": 3.5, "÷": 2, "=": 2, "<": 0.2, ">": 0.2, "→": 0.2}
STYLES = {
    "number": 8,
    "numbers": 3.5,
    "spaced": 4,
    "expression": 3,
    "algebra": 2.2,
    "date": 2,
    "mixed": 1.5,
    "words": 3.2,
}


class Token(NamedTuple):
    text: str  # a digit, a punctuation mark, a symbol or a whole word
    label: str  # the strip class
    gap: float  # before the token, in digit heights
    starts_word: bool = False
    is_exponent: bool = False


class _LineBuilder:
    def __init__(self, sampler: RandomSampler, vocabulary: Sequence[str]) -> None:
        self.sampler, self.vocabulary = sampler, vocabulary
        self.tokens: list[Token] = []
        self.spacing = sampler.sample_weighted({-0.04: 1.9, 0.05: 3, 0.15: 4, 0.28: 3, 0.42: 1.8})
        self.spacing += sampler.uniform(-0.06, 0.06)
        self.word_gap = max(0.62, self.spacing + 0.48) * sampler.sample_log_uniform(1, 2.3)

    def sample_gap(self) -> float:
        return self.spacing + self.sampler.gauss(0, 0.055)

    def add_token(self, text: str, label: str = OTHER, gap: float | None = None) -> None:
        """Without `gap`, the token starts a new word."""
        word_gap = self.word_gap * self.sampler.uniform(0.95, 1.25)
        self.tokens.append(Token(text, label, word_gap if gap is None else gap, gap is None))

    def get_mark_label(self, mark: str) -> str:
        """A dash is "-" after a digit, where it cannot be taken for a sign, and else OTHER."""
        is_kept = mark in PUNCTUATION and (mark != "-" or self.tokens[-1].label in DIGITS)
        return mark if is_kept else OTHER

    def add_digits(self, digits: str, gap: float | None, is_struck: bool = False) -> None:
        for digit in digits:
            is_unreadable = is_struck or self.sampler.sample_bernoulli(0.008)
            self.add_token(digit, UNREADABLE if is_unreadable else digit, gap)
            gap = self.sample_gap()

    def add_separator(self, mark: str) -> float:
        """Add a mark between two digits, and return the gap after it."""
        # A point hidden in a digit's stroke would train the model to hallucinate points.
        overlap = {",": -0.1, "/": -0.15}.get(mark, -0.02)
        self.add_token(
            mark, mark, max(self.sample_gap(), 0) * 0.6 + self.sampler.uniform(overlap, 0.18)
        )
        return max(self.sample_gap(), 0) * 0.6 + self.sampler.uniform(overlap, 0.28)

    def sample_digits(self, length: int) -> str:
        sampler = self.sampler
        digits = "".join(sampler.choices(DIGITS + "1", k=length))
        if length > 2 and sampler.sample_bernoulli(0.2):
            zero_count = sampler.randint(2, min(length - 1, 4))
            return digits[:-zero_count] + "0" * zero_count
        return digits[0] * length if sampler.sample_bernoulli(0.02) else digits

    def add_number(self, length: int, gap: float | None = None, is_integer: bool = False) -> None:
        sampler, digits = self.sampler, self.sample_digits(length)
        if sampler.sample_bernoulli(0.025):
            self.add_digits(digits, gap, is_struck=True)
            return
        if is_negative := not is_integer and sampler.sample_bernoulli(0.13):
            is_detached = not self.tokens and sampler.sample_bernoulli(0.35)
            self.add_token("-", "-", gap)
            gap = sampler.uniform(0.3, 0.8) if is_detached else sampler.uniform(0.05, 0.35)
        cuts = []
        if not is_integer and length < 4 and sampler.sample_bernoulli(0.05 + 0.2 * is_negative):
            self.add_token(".", ".", gap)
            gap = sampler.uniform(0.06, 0.35)
        elif (
            length > 1 and not is_integer and sampler.sample_bernoulli(0.3 if length == 2 else 0.48)
        ):
            is_thousands = length > 3 and sampler.sample_bernoulli(0.6)
            cuts = [length - 3 if is_thousands else sampler.randrange(1, length)]
            if length > 5 and sampler.sample_bernoulli(0.3):
                cuts = [length - 5, length - 2]
        for start, end in zip([0, *cuts], [*cuts, length], strict=True):
            self.add_digits(
                digits[start:end], self.add_separator(sampler.choice(".,")) if start else gap
            )

    def add_date(self) -> None:
        """Add a date, a time or a fraction."""
        pattern, gap = self.sampler.choice(DATE_PATTERNS.split()), None
        for part in pattern:
            if part in DIGITS:
                self.add_digits(self.sample_digits(int(part)), gap)
            else:
                gap = self.add_separator(part)

    def add_word(self, max_length: int) -> None:
        sampler = self.sampler
        if sampler.sample_bernoulli(0.3 if max_length < 2 else 0.04):
            self.add_token(sampler.choice(STANDALONE_SYMBOLS))
            return
        if max_length < 2 or sampler.sample_bernoulli(0.15):
            self.add_token(sampler.choice(SINGLE_LETTERS))
            return
        while True:
            if self.vocabulary and sampler.sample_bernoulli(0.7):
                word = sampler.choice(self.vocabulary)[: max_length + 2]
            else:
                parity = sampler.randrange(2)
                word = "".join(
                    sampler.choice(VOWELS if (index + parity) % 2 else CONSONANTS)
                    for index in range(sampler.randint(2, min(max_length, 7)))
                )
            word = sampler.sample_weighted({word: 5, word.capitalize(): 3, word.upper(): 2.5})
            # A word such as "zoo" or "IS" can be told from a number only in a line of words.
            follows_word = bool(self.tokens) and len(self.tokens[-1].text) > 1
            if follows_word or not DIGIT_LIKE_LETTERS.issuperset(word):
                break
        self.add_token(word)
        if sampler.sample_bernoulli(0.15):
            self.add_token(sampler.choice(".,:"), OTHER, sampler.uniform(0.05, 0.3))

    def add_expression(self, max_length: int, variable_probability: float) -> None:
        sampler = self.sampler
        gap, closing = sampler.uniform(0.12, 0.85), ""
        if sampler.sample_bernoulli(variable_probability / 4):
            self.add_token(sampler.choice("∫∫√"), OTHER, gap)
        while True:
            if not closing and sampler.sample_bernoulli(0.2):
                opening, closing = sampler.sample_weighted({("(", ")"): 6, ("[", "]"): 1})
                self.add_token(opening, OTHER, gap)
            has_variable = sampler.sample_bernoulli(variable_probability)
            if has_coefficient := not has_variable or sampler.sample_bernoulli(0.8):
                length = sampler.sample_weighted({1: 5, 2: 4, 3: 1})
                self.add_digits(self.sample_digits(length), gap * sampler.uniform(0.7, 1.2))
            if has_variable:
                variable_gap = max(self.sample_gap(), 0.04) if has_coefficient else gap
                self.add_token(
                    sampler.choice(VARIABLES), OTHER, variable_gap * sampler.uniform(1, 2)
                )
                if sampler.sample_bernoulli(0.12):
                    exponent = sampler.choice("2223")
                    self.tokens.append(Token(exponent, exponent, 0.08, is_exponent=True))
            if closing and sampler.sample_bernoulli(0.6):
                self.add_token(closing, OTHER, gap * 0.7)
                closing = ""
            if len(self.tokens) >= max_length:
                break
            operator = sampler.sample_weighted(OPERATORS)
            self.add_token(
                operator, self.get_mark_label(operator), gap * sampler.uniform(0.7, 1.15)
            )
        if sampler.sample_bernoulli(0.3):
            self.add_token("=", OTHER, gap)

    def add_amount(self, max_length: int) -> None:
        """Add one number, with an optional currency sign, unit or closing strokes."""
        sampler = self.sampler
        if max_length > 1 and sampler.sample_bernoulli(0.05):
            self.add_token(sampler.choice("$$#€£(√"))
        length = min(max_length, sampler.randint(2, 7))
        if length <= 3 and sampler.sample_bernoulli(0.15):  # spread out to fill a table cell
            self.spacing = sampler.uniform(0.45, 0.75)
        self.add_number(length, self.sample_gap() + 0.1)
        if max_length > 2 and sampler.sample_bernoulli(0.2):
            for mark in sampler.choice(TERMINATORS.split()):
                self.add_token(mark, self.get_mark_label(mark), sampler.uniform(0.05, 0.4))
        elif max_length > 2 and sampler.sample_bernoulli(0.09):
            unit = sampler.choice(UNITS.split())
            for part in unit if unit.startswith("°") else [unit]:
                self.add_token(part, OTHER, sampler.uniform(0.08, 0.5))

    def add_sequence(self, max_length: int, style: str) -> None:
        sampler = self.sampler
        length = max(
            sampler.randint(1, max_length), sampler.randint(min(2, max_length), max_length)
        )
        if length < 7:  # with few gaps to compare, only a wide one separates two numbers
            self.word_gap = max(self.word_gap, 0.9)
        if style == "spaced":
            length *= 2
        repeated_digit = sampler.choice(DIGITS + "11") if sampler.sample_bernoulli(0.06) else ""
        while sum(len(token.text) + token.starts_word for token in self.tokens) <= length:
            if style == "words" or (style == "mixed" and sampler.sample_bernoulli(0.45)):
                self.add_word(max_length)
            elif style == "spaced":
                self.add_digits(repeated_digit or self.sample_digits(1), None)
            else:
                self.add_number(sampler.randint(1, 4), is_integer=sampler.sample_bernoulli(0.5))


def sample_tokens(
    sampler: RandomSampler, max_length: int, style: str = "", vocabulary: Sequence[str] = ()
) -> list[Token]:
    """Return a line of about `max_length` characters at most, in one of `STYLES` or "digits"."""
    line = _LineBuilder(sampler, vocabulary)
    style = style or sampler.sample_weighted(
        STYLES if max_length > 2 else {"number": 8, "words": 1}
    )
    if style == "digits":
        line.add_digits(line.sample_digits(max_length), None)
    elif style == "number":
        line.add_amount(max_length)
    elif style == "date":
        line.add_date()
    elif style in ("expression", "algebra"):
        line.add_expression(max_length - 2, 0.6 if style == "algebra" else 0.0)
    else:
        line.add_sequence(max_length, style)
    return line.tokens
