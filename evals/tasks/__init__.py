"""What the environments share: tasks, examples, sampling, prompts, reading an answer and judging."""
