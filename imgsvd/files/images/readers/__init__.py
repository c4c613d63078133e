"""One reader a family of formats. Each turns a file into a `raster.Raster`."""
