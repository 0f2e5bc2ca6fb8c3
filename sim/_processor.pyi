supported: dict[str, bool]  # by instruction set, the widest first
