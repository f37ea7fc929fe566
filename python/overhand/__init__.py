"""Sort and group more data than fits in memory: functions in, the shuffle underneath.

    counts = (overhand.read("books/", memory="256M")
              .flat_map(lambda line: [(word, 1) for word in line.split()])
              .reduce_by_key(operator.add))
    counts.write("counts/")  # or iterate over it

`read` gives a `Dataset`, and `sorted` sorts any iterable.
"""

from ._counters import count
from ._dataset import Dataset, Groups, read
from ._errors import Error
from ._native import VERSION as __version__
from ._options import Options
from ._results import Records, Result
from ._sorting import sorted

__all__ = ["Dataset", "Error", "Groups", "Options", "Records", "Result", "__version__", "count", "read", "sorted"]

# Tracebacks, `help` and pickles then show the names that users write.
for _public in (Dataset, Error, Groups, Records, Result):
    _public.__module__ = __name__
