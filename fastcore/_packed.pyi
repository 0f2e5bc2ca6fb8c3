from collections.abc import Mapping

class PackedShape:
    def __init__(self, fields: Mapping[str, object]) -> None: ...

class PackedRules:
    def __init__(self, fields: Mapping[str, object]) -> None: ...

class PackedPlan:
    def __init__(self, fields: Mapping[str, object]) -> None: ...
