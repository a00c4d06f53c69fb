"""The characters that models predict."""

DIGITS = "0123456789"
PUNCTUATION = ".,-:/"  # the non-digit characters that a number can contain
UNREADABLE = "?"  # as a class: a digit that is crossed out
OTHER = "x"  # letters, operators and everything else that is not part of a number
BLANK = "_"  # CTC's blank
STRIP_CLASSES = DIGITS + PUNCTUATION + UNREADABLE + " " + OTHER + BLANK
