"""NHEFS saved as people save files, and read back with a plain pandas call."""

import io
import re
import unicodedata

import pandas as pd
import pytest

import causal_widgets as cw

COLUMNS = ["qsmk", "wt82_71", "age", "wt71", "cholesterol", "sex"]


@pytest.fixture(scope="module")
def clean():
    data = cw.datasets.nhefs()[COLUMNS].head(400)
    sex = data.sex.map({0: "Male", 1: "Female"}).mask(data.index % 17 == 0)
    return data.assign(qsmk=data.qsmk.map({0: "no", 1: "yes"}), sex=sex)


def effect(data):
    study = cw.Study(data, treatment="qsmk", outcome="wt82_71", covariates=COLUMNS[2:])
    return cw.estimate(study).estimate


def csv(data, before="", **how):
    return before + data.to_csv(index=False, **how)


def read(text, **how):
    return pd.read_csv(io.StringIO(text), **how)


def shouted(data):
    loud = {
        c: data[c].mask(data.index % 3 == 0, " " + data[c].str.upper() + " ")
        for c in ("qsmk", "sex")
    }
    return data.assign(**loud)


@pytest.mark.parametrize(
    "save",
    [
        lambda d: csv(d, na_rep="n/a"),
        lambda d: csv(d.reindex([*d.index[:9], -1, *d.index[9:], -2])),
        lambda d: csv(d, lineterminator="\r\n", quoting=1),
        lambda d: csv(shouted(d)),
        lambda d: csv(d.assign(sex=d.sex.fillna("-"))),
        lambda d: d.to_csv(),
    ],
    ids=["n/a", "empty rows", "quoted", "case and spaces", "dash in labels", "index"],
)
def test_csv_gives_the_clean_result(clean, save):
    assert effect(read(save(clean))) == pytest.approx(effect(clean))


@pytest.mark.parametrize(
    ("save", "message", "fix"),
    [
        (lambda d: csv(d, sep=";"), "sep=';'", {"sep": ";"}),
        (lambda d: csv(d, sep="\t"), r"sep='\\t'", {"sep": "\t"}),
        (lambda d: csv(d, sep="|"), r"sep='\|'", {"sep": "|"}),
        (lambda d: csv(d, "sep=;\n", sep=";"), "skiprows=1, sep=';'", {"skiprows": 1, "sep": ";"}),
        (lambda d: csv(d, decimal=","), 'decimal=","', {"decimal": ","}),
        (lambda d: csv(d, "Smoking study\n"), "header=1", {"header": 1}),
        (lambda d: csv(d, "Smoking study, 1982\n"), "header=1", {"header": 1}),
        (lambda d: csv(d, "Smoking study,,,,,\n"), "header=1", {"header": 1}),
        (lambda d: csv(d, na_rep="-"), r"na_values=\['-'\]", {"na_values": ["-"]}),
    ],
)
def test_csv_gives_the_cause_and_a_fix_that_works(clean, save, message, fix):
    with pytest.raises(cw.CausalError, match=message):
        effect(read(save(clean)))
    assert effect(read(save(clean), **fix)) == pytest.approx(effect(clean))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: f"{x:.2f}".replace("-", "−"),
        lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}",
        lambda x: f"$ ({-x:,.2f})" if x < 0 else f"$ {x:,.2f}",
        lambda x: f"{-x:.2f}-" if x < 0 else x,
        lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda x: f"{x:,.2f}".translate(str.maketrans(",.-", "\u00a0,−")),
        lambda x: f"{x:,.2f}".replace(",", "'"),
        lambda x: f"{x:.6e}".replace("-", "−", x < 0),
        lambda x: f"{x:.2f}%",
    ],
    ids=[
        *("minus sign", "brackets", "accounting", "trailing minus among numbers", "euros"),
        *("French", "Swiss", "exponent", "percent"),
    ],
)
def test_the_fix_for_formatted_numbers_gives_them_back(clean, write):
    amounts = (clean.wt82_71 * 100).round(2)
    df = clean.assign(wt82_71=amounts.map(write, na_action="ignore"))
    with pytest.raises(cw.CausalError, match="numbers stored as text") as refusal:
        effect(df)
    example, fix = re.search(
        r"such as (.+?)\. C.*(pd\.to_numeric.*)\.$", str(refusal.value)
    ).groups()
    assert pd.isna(pd.to_numeric(eval(example), errors="coerce"))
    pd.testing.assert_series_equal(eval(fix, {"pd": pd, "df": df}).astype(float), amounts)


@pytest.mark.parametrize(
    "retype",
    [
        lambda label: unicodedata.normalize("NFD", label),
        lambda label: label.replace(" ", "\u00a0"),
        lambda label: label.replace(" ", "  "),
        lambda label: label.replace("'", "’"),
        lambda label: label.replace("e", "ｅ"),
        lambda label: "\ufeff" + label,
    ],
    ids=["accents", "no-break space", "two spaces", "apostrophe", "full width", "invisible"],
)
def test_labels_that_look_the_same_are_the_same(clean, retype):
    places = clean.sex.map({"Male": "Côte d'Ivoire", "Female": "São Tomé e Príncipe"})
    mixed = places.mask(clean.index % 3 == 0, places.map(retype, na_action="ignore"))
    assert effect(clean.assign(sex=mixed)) == pytest.approx(effect(clean))


def test_a_superscript_is_not_a_digit(clean):
    sizes = clean.sex.map({"Male": "size 10²", "Female": "size 102"})
    assert effect(clean.assign(sex=sizes)) == pytest.approx(effect(clean))


def test_excel(clean, tmp_path):
    path = tmp_path / "study.xlsx"
    shouted(clean).reindex([*clean.index[:9], -1, *clean.index[9:]]).to_excel(
        path, index=False, na_rep="n/a"
    )
    assert effect(pd.read_excel(path)) == pytest.approx(effect(clean))

    clean.to_excel(path, index=False, na_rep="-")
    with pytest.raises(cw.CausalError, match=r"na_values=\['-'\]"):
        effect(pd.read_excel(path))

    with pd.ExcelWriter(path) as book:
        pd.DataFrame(columns=["Smoking study"]).to_excel(book, index=False)
        clean.to_excel(book, index=False, startrow=1)
    with pytest.raises(cw.CausalError, match="header=1"):
        effect(pd.read_excel(path))
    assert effect(pd.read_excel(path, header=1)) == pytest.approx(effect(clean))
