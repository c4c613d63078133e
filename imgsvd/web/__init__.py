"""What the lesson and the viewer share: styles, controls, and the joining of a page into one file."""
