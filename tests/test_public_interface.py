"""The public names, signatures and flags. Programs rely on each line of public_interface.txt, so
none may be removed or changed; a new one is added there on purpose."""

import inspect
import subprocess
import sys
from pathlib import Path

import causal_widgets as cw
from causal_widgets.api.compare import Comparison
from causal_widgets.api.falsification import NegativeControl, Placebo
from causal_widgets.api.finding import Finding
from causal_widgets.api.heterogeneity import Heterogeneity
from causal_widgets.api.rehearse import Rehearsal
from causal_widgets.api.sensitivity import Sensitivity
from causal_widgets.api.targeting import Targeting
from causal_widgets.core.method import options_of
from causal_widgets.magic.syntax import FLAGS
from causal_widgets.methods.registry import METHODS
from scripts.docs_hooks import signature

PINNED = (Path(__file__).parent / "public_interface.txt").read_text().splitlines()
RETURNED = (
    Finding,
    Comparison,
    Rehearsal,
    Heterogeneity,
    Targeting,
    Sensitivity,
    Placebo,
    NegativeControl,
)


def members(title, kind):
    for name, member in vars(kind).items():
        if not name.startswith("_"):
            yield f"{title}.{name}{signature(member) if inspect.isfunction(member) else ''}"


def interface():
    for prefix, module in (("cw", cw), ("cw.datasets", cw.datasets), ("cw.methods", cw.methods)):
        for name in module.__all__:
            thing, title = getattr(module, name), f"{prefix}.{name}"
            if inspect.ismodule(thing) or thing in (cw.CausalWarning, cw.Result):
                yield title
            elif thing in METHODS.values():
                options = [f"{n}={option.default!r}" for n, option in options_of(thing).items()]
                abilities = [*thing.supports.estimands, *options]
                yield from (f"{title} is {thing.name}: {part}" for part in abilities)
            else:
                yield f"{title}{signature(thing.__init__ if inspect.isclass(thing) else thing)}"
            if inspect.isclass(thing) and thing not in METHODS.values():
                yield from members(title, thing)
    for kind in RETURNED:
        yield from members(kind.__name__, kind)
    for flag in FLAGS:
        yield " ".join(filter(None, ["%causal", flag.short, flag.long]))


def test_nothing_public_was_removed_or_changed():
    assert set(PINNED) - set(interface()) == set()


def test_nothing_but_a_new_method_became_public_by_accident():
    assert {line for line in interface() if " is " not in line} - set(PINNED) == set()


def test_heavy_libraries_load_on_first_use():
    heavy = "{'altair', 'jax', 'networkx', 'numba', 'sklearn', 'dask', 'ipywidgets'}"
    script = (
        "import sys, causal_widgets as cw; assert 'pandas' not in sys.modules; "
        "data = cw.datasets.simulate(200); "
        "study = cw.Study(data, treatment='t', outcome='y', covariates=['x1']); "
        f"cw.estimate(study); loaded = {heavy} & set(sys.modules); assert not loaded, loaded"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
