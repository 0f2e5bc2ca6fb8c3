"""Studies as programs get them."""

from .. import studies
from .run import OpenFile


class Study(OpenFile, studies.Study):
    """A study's file, finished or in progress. Reading it changes nothing."""
