import pickle

import pytest

from imgsvd.codec.target import TargetError
from imgsvd.errors import DamagedFileError, Error, NewerFileError, UsageError
from imgsvd.files.source import about


@pytest.mark.parametrize(
    "error",
    [Error("no"), UsageError("no"), DamagedFileError("cut"), NewerFileError("layout"), TargetError("too few", 41)],
    ids=lambda error: type(error).__name__,
)
def test_an_error_crosses_between_processes_whole(error):
    with pytest.raises(Error), about("a.png"):
        raise error
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
    assert str(copy).startswith("a.png: ")
