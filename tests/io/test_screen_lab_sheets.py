"""Tables as a lab keeps them: statistics beside the values, summaries after them, and merged cells."""

import openpyxl
import pandas as pd
import pytest

from cherdask import import_screen

CIS, ERL = [1.5, 2.5, 6.5], [5.5, 7.5, 8.0]
COLUMNS = {"cis": CIS, "erl": ERL, "sd": [0.1, 0.3, 0.2], "n": [3, 3, 4], "mean": [3.5, 5, 7.25]}
COLUMNS |= {"low": [1, 2, 6], "high": [2, 3, 7], "pm": ["1.5 ± 0.1", "2.5±0.2", "6.5 +/- 1"]}
COLUMNS |= {"cis%": ["150%", "250 %", "650%"], "erl%": ["550%", "750 ± 3%", "800%"]}


def sheet(header, columns):
    rows = zip("abc", *(COLUMNS[name] for name in columns.split()), strict=True)
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def turned(text):
    return pd.DataFrame([line.split(",") for line in text.splitlines()]).T.to_csv(header=False, index=False)


def values(screen, name="response"):
    return screen[name].to_pandas().astype(float).round(5).to_dict("list")


@pytest.mark.parametrize("lay", [str, turned])
@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (",Cis,Cis_SD,Erl,Erl (95% CI)", "cis sd erl sd"),
        (",Cis mean,Cis SEM,Cis n,mean_Erl,sd_Erl", "cis sd n erl sd"),
        (",Cis,SD,Erl,SD", "cis sd erl sd"),
        (",Cis,SD,Erl,SD.1", "cis sd erl sd"),
        (",Median,Cis,Erl,Plate", "mean cis erl n"),
        (",Cis_rep1,Cis_rep2,Cis_mean,Erl", "low high cis erl"),
        (",Cis,Erl", "pm erl"),
        (",Cis,Erl", "cis% erl%"),
    ],
)
def test_only_the_responses_are_drugs(run, header, columns, lay):
    assert values(run(response=lay(sheet(header, columns)))) == {"Cis": CIS, "Erl": ERL}


@pytest.mark.parametrize(
    "names", ["SD-208,SD.36", "CI-1040,1040", "acetylcysteine,N-acetylcysteine", "M,N", "x A,x SE"]
)
def test_a_drug_may_be_named_like_a_statistic(run, names):
    assert values(run(response=sheet(f"line,{names}", "cis erl"))) == dict(
        zip(names.split(","), [CIS, ERL], strict=True)
    )


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("line,Cis,,Erl,\n,Mean,SD,Mean,SD", "cis sd erl sd"),
        ("Table 1,,,,\n,Cis,,Erl,\nline,SEM,IC50,SEM,IC50", "sd cis sd erl"),
        ("line,Cis,Erl\n,µM,(nM)", "cis erl"),
    ],
)
def test_a_header_of_two_rows(run, header, columns):
    assert values(run(response=sheet(header, columns))) == {"Cis": CIS, "Erl": ERL}


def test_a_long_table_with_its_statistics(run):
    assert values(run(response="line,drug,IC50,SD,n\na,d,1.5,0.1,3\nb,d,2.5,0.2,3\nc,d,6.5,0.1,4\n")) == {"d": CIS}
    beside = "line,drug,R1,R2,Mean,SD\na,d,1,2,1.5,0.7\nb,d,2,3,2.5,0.7\nc,d,6,7,6.5,0.7\n"
    assert values(run("--measure", "Mean", response=beside)) == {"d": CIS}
    under = "line,drug,replicate,IC50\na,d,1,1\na,d,2,2\na,d,Mean,1.5\na,d,SD,0.7\n"
    assert "--keep replicate=" in run(response=under, code=2)


@pytest.mark.parametrize("lay", [str, turned])
def test_closing_summaries_go_together(run, lay):
    x = sheet(",g1,g2", "cis erl")
    screen = run(x=lay(x + "Mean,3.5,7\nMedian,2.5,7.5\nSD,2.6,1.3\nn,3,3\n"))
    assert values(screen, "features") == {"x:g1": CIS, "x:g2": ERL}
    assert "SEM" in run(x=lay(x + "SEM,2.6,1.3\n"))["sample"]  # A leukaemia line.


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ("line,Cis,,line,Erl\na,1.5,,c,8\nb,2.5,,b,7.5\nc,6.5,,a,5.5\n", "second table"),
        ("line,Cis,Erl\na,1.5*,1\nb,2.5 (2-3),2\nc,6.5a,3\n", "'1.5*' is text among numbers"),
        ("line,Cis\na,22%\nb,23\nc,24\n", "% sign"),
    ],
)
def test_what_has_no_safe_reading_is_refused(run, response, message):
    assert message in run(response=response, code=2)


def test_rearrangements_are_no_matrix_of_coordinates(run):
    x = "Sample_Id,Site1_Hugo_Symbol,Site1_Position,Site2_Hugo_Symbol\na,EML4,425,ALK\nb,BCR,236,ABL1\nc,NPM1,170,ALK\n"
    assert "--name-column x=COLUMN --consequence-column x=none" in run(x=x, code=2)
    screen = run("--name-column", "x=Site2_Hugo_Symbol", "--consequence-column", "x=none", x=x)
    assert values(screen, "features") == {"x:ABL1": [0, 1, 0], "x:ALK": [1, 0, 1]}


def test_several_genes_in_a_cell_or_none(run):
    screen = run(x='line,gene\na,"KRAS, STK11"\nb,none\nc,KRAS\n')
    assert values(screen, "features") == {"x:KRAS": [1, 0, 1], "x:STK11": [1, 0, 0]}


def test_a_cell_merged_down_is_in_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], ["tissue", "line"], ["lung", "a"], [None, "b"], [None, "c"], ["n.d.", "d"]]:
        book.active.append([None, *row])
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "lines.xlsx")
    x = pd.DataFrame({"g": [1.5, 2, 3, 4]}, list("abcd"))
    assert list(import_screen(None, {"x": x}, tmp_path / "lines.xlsx")["tissue"].values) == ["lung", "lung", "", ""]
