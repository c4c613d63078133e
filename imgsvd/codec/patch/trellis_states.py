"""The states of trellis-coded quantisation, which say which of two quantisers a level belongs to."""

import numpy as np

STATES = 8
# NEXT_STATE[state, index & 1] is Ungerboeck's 8-state code. Odd states use the odd quantiser.
NEXT_STATE = np.array(
    [[(state >> 1) ^ (5 * (state & 1)) ^ (2 * parity) for parity in (0, 1)] for state in range(STATES)]
)
