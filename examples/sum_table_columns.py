"""Add up each column of the tables in a photo.

usage: python sum_table_columns.py IMAGE
"""

import sys

import inkread

for table in inkread.Reader().read_tables(sys.argv[1]):
    for index, column in enumerate(zip(*table.rows, strict=True), 1):
        total = sum(cell.value for cell in column if cell.value is not None)
        uncertain_count = sum(cell.is_uncertain for cell in column)
        print(f"column {index}: {total} ({uncertain_count} cells to check)")
