"""The planar method, for large exact stacks: one plane after another, in runs that suit vector instructions.

Its block has each plane as a frame of one channel. Nearly all that a sample is predicted from then lies in the rows
above it or in earlier planes, and is weighed for a whole run of samples at once. It needs version 3 of the format.
"""
