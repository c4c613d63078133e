"""The PCA job: from a table or a folder of images to results, and the files that show them."""
