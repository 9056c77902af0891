"""A sweep's `git` key."""

from typing import Annotated

from pydantic import Field

from warpsweep.config.fields import Closed, Texts


class Git(Closed):
    """The commits to measure. They become the axis `commit`."""

    # By default, the repository that holds the study's folder.
    repo: str | None = None
    commits: Annotated[Texts, Field(min_length=1)]
    bisect: bool = False
    submodules: bool = True
