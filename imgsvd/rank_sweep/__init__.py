"""The rank experiment. Start with `experiment`. `result` has the `Sweep`, and `report/` its tables and figures."""
