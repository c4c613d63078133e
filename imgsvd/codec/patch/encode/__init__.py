"""The patch encoder's choices. They may change in any release, since no decoder depends on them."""
