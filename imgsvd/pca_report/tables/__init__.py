"""Tables as people save them: `text` and `workbook` give cells, `layout` and `grid` columns, `table` the result."""
