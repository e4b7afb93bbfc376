"""Single cells: the reader of expression files, gene names, and the chapter's data sets."""
