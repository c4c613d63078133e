"""The exact layout: each sample is predicted from those before it, in integers, and the miss is coded."""
