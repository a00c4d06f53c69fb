"""Add up the numbers on every page of an image or PDF.

usage: python sum_numbers.py FILE
"""

import sys
from decimal import Decimal

import inkread

total = Decimal(0)
for page_number, reading in enumerate(inkread.Reader().read_pages(sys.argv[1]), 1):
    for number in reading.numbers:
        if number.value is None:  # an unreadable digit, a date, a time or an ambiguous separator
            print(f"page {page_number}, line {number.line}: skipped {number.text}")
        else:
            total += number.value
print(f"total: {total}")
