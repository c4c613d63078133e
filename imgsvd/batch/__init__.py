"""Many files at once: `plan` names the outputs, `schedule` shares the cores, and a task does one file."""
