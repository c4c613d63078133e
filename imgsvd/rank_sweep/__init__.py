"""The rank experiment: `experiment` measures, `result` draws and saves, `folder` names the files."""
