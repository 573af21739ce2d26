"""Finding leaks: the gates, giveaways, near copies, and what changed side between releases."""
