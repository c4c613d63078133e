"""The PCA job: from a table, a folder of images or a stack to results, and the files that show them."""
