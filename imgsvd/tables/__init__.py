"""Tables as people save them: `text` and `workbook` give cells, `grid` columns, and `table` and `matrix` results."""
