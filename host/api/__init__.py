"""All that khevo does, as functions. The command calls these, and so do users' programs."""
