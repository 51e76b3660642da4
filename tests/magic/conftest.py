import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


@pytest.fixture(scope="module")
def loaded_shell(tmp_path_factory):
    config = Config({"HistoryManager": {"enabled": False}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
        shell = InteractiveShell.instance(
            config=config, ipython_dir=str(tmp_path_factory.mktemp("ipython"))
        )
        shell.run_line_magic("load_ext", "causal_widgets")
        yield shell
        InteractiveShell.clear_instance()


@pytest.fixture
def shell(loaded_shell, df):
    """IPython with the extension loaded, and `df` as its only variable."""
    before = set(loaded_shell.user_ns)
    loaded_shell.user_ns["df"] = df
    yield loaded_shell
    for name in set(loaded_shell.user_ns) - before:
        del loaded_shell.user_ns[name]


@pytest.fixture
def causal(shell):
    return lambda line: shell.run_line_magic("causal", line)
