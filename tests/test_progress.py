import io
import sys

import pytest

from bagwise import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_nested_bars_share_one_display_which_an_error_closes(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())

    def work():
        with progress.progress_bar("outer", "folds"), progress.progress_bar("in", "images") as tell:
            tell(1, 3)
            progress._display.refresh()
            raise KeyError

    with pytest.raises(KeyError):
        work()
    assert "outer" in terminal.getvalue()
    assert "1/3 images" in terminal.getvalue()
    assert sys.stderr is terminal


def test_a_pipe_gets_no_bar(capsys):
    with progress.progress_bar("quiet", "images") as tell:
        tell(1, 2)
    assert capsys.readouterr().err == ""
