"""The general engine, which runs any loop nest as a batch of threads."""
