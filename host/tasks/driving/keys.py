"""Keys that a team's table and its rivals' share."""

from typing import Annotated, Literal

from ...base.settings import about

GroupNames = Annotated[
    tuple[
        Literal["proximity", "ambient", "ray", "bumper", "floor", "bearing", "battery", "sight"],
        ...,
    ],
    about("the sensors that the controller sees; empty: the usual ones"),
]
