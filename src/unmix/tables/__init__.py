"""Files to columns: the one place where unmix reads.

A file passes through `sources` (paths to grids of cells), `layout` (where the table lies in its
grid), `cells` (text to numbers and labels), `table` (named columns, in batches) and `long` or
`wide` (who is a reference and who is mixed). Commands call `reading`. Messages name options.
"""
