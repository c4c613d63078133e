"""Files in bulk: `plan` names the outputs, `schedule` shares the cores, `tasks` does one file."""
