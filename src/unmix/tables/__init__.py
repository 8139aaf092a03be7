"""Files to columns: the one place where unmix reads.

A file passes through `sources` (paths), `text`, `workbook` or `parquet` (blocks of cells), `layout`
(where the table lies), `screening` and `statistics` (rows that are not data), `numbers`,
`decimals`, `times` and `labels` (cells to values), `table` (named columns), `columns` and `pile`
(all files' rows) and `long` or `wide` (who is a reference and who is mixed). Commands call
`reading` and `totals`. Messages name options.
"""
