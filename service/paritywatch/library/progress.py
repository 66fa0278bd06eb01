"""This module shows how far a job has come, in a terminal or a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str, *, shown: bool) -> Iterator[Callable[[float], object]]:
    """Show a bar on standard error, and give a function to call with the share that is done."""
    if not shown:
        yield lambda share: None
        return
    from tqdm import tqdm

    layout = "{desc} {bar:30} {percentage:3.0f}% {elapsed}"
    with tqdm(desc=title, total=1, bar_format=layout, miniters=0) as bar:
        yield lambda share: bar.update(share - bar.n)
        bar.update(1 - bar.n)
