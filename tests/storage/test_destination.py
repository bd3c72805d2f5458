"""Who can read a saved model, and what saving does to whatever is at the path."""

import errno
import os
import stat

import pytest

import mboost_py as mb
from support import as_in_r

pytestmark = pytest.mark.skipif(os.name != "posix", reason="permissions and pipes are those of POSIX")


@pytest.fixture(scope="module")
def model():
    return as_in_r.glmboost("DEXfat ~ age", mb.datasets.load("bodyfat"), mstop=2)


@pytest.mark.parametrize(
    ("umask", "earlier", "final"),
    [(0o022, None, 0o644), (0o077, None, 0o600), (0o022, 0o600, 0o600), (0o077, 0o664, 0o664)],
)
def test_the_rows_are_private_until_the_file_is_whole(model, tmp_path, monkeypatch, umask, earlier, final):
    path, modes = tmp_path / "model", []
    if earlier:
        path.touch()
        path.chmod(earlier)
    monkeypatch.setattr(os, "fsync", lambda descriptor: modes.append(stat.S_IMODE(os.fstat(descriptor).st_mode)))
    usual = os.umask(umask)
    try:
        model.save(path, data=True)
    finally:
        os.umask(usual)
    assert modes == [0o600] and stat.S_IMODE(path.stat().st_mode) == final
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.parametrize("name", ["taken", "link"])
@pytest.mark.parametrize(("make", "message"), [("mkfifo", "is a pipe"), ("mkdir", "is a folder")])
def test_only_a_regular_file_is_replaced(model, tmp_path, make, message, name):
    getattr(os, make)(tmp_path / "taken")
    (tmp_path / "link").symlink_to("taken")
    with pytest.raises(OSError, match=message):
        model.save(tmp_path / name)
    assert not (tmp_path / "taken").is_file() and sorted(os.listdir(tmp_path)) == ["link", "taken"]


def test_a_link_is_followed(model, tmp_path):
    (tmp_path / "link").symlink_to("model")
    model.save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and mb.load(tmp_path / "model").mstop == 2


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOTSUP])
def test_a_file_system_that_refuses_to_change_permissions(tmp_path, monkeypatch, code):
    def refuse(*arguments, **options):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "chmod", refuse)
    model = mb.glmboost("DEXfat ~ age", mb.datasets.load("bodyfat"), mstop=3)
    model.save(tmp_path / "model")
    assert mb.load(tmp_path / "model").coef().equals(model.coef())
    assert [file.name for file in tmp_path.iterdir()] == ["model"]
