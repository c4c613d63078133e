"""The decoder in JavaScript, and the page that shows .isvd files with it."""
