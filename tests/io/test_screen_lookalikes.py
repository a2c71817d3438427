"""Settings that look like measures, and numbers that look like names or samples."""

from string import ascii_lowercase

import pytest

LINES = "sample,d\nL1,1.5\nL2,2.5\nL3,3.5\n"


def values(screen, name="features"):
    return screen[name].to_pandas().astype(float).round(5).to_dict("list")


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("top_dose", "1.5 10.25 2.5 3.5"),
        ("conc_max", "1.5 10.25 2.5 3.5"),
        ("glucose", "5 25 10 15"),
        ("medium", "RPMI DMEM F12 MEM"),
        ("fit_type", "Sigmoid Linear Sigmoid Constant"),
        ("protocol", "v1 v2 v3 v4"),
        ("serum", "0.1 0.01 0.1 0.05"),
        ("num_data", "7 8 8 8"),
        ("notes", "fine hypoxia fine fine"),
        ("Experiment", "hypoxia normoxia hypoxia hypoxia"),
        ("Experiment", "24 72 24 24"),
        ("ceiling", "1.25 12.5 1.25 3.33"),
        ("candidate", "yes no yes yes"),
        ("NLME_RESULT_ID", "290 342 290 290"),
        ("release_date", "2019-01-01 2023-01-01 2019-01-01 2019-01-01"),
    ],
)
def test_one_repeat_under_another_setting_is_no_replicate(run, column, cells):
    rows = (f"{line},d,{cell},0.{i}\n" for i, (line, cell) in enumerate(zip("aabc", cells.split(), strict=True)))
    assert f"--keep {column}=" in run("--measure", "auc", response=f"sample,drug,{column},auc\n{''.join(rows)}", code=2)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("ic50", "40 80 9 7"),
        ("ic50", "8 2.5 8 8"),
        ("file", "f1 f2 f3 f4"),
        ("row_id", "1 2 3 4"),
        ("Experiment", "1 2 1 1"),
        ("trial", "Trial_1 Trial_2 Trial_1 Trial_1"),
    ],
)
def test_replicates_may_differ_in_a_measure_or_a_label(run, column, cells):
    rows = (f"{line},d,{cell},0.{i}\n" for i, (line, cell) in enumerate(zip("aabc", cells.split(), strict=True)))
    screen = run("--measure", "auc", response=f"sample,drug,{column},auc\n{''.join(rows)}")
    assert values(screen, "response") == {"d": [0.05, 0.2, 0.3]}


@pytest.mark.parametrize("column", ["passage", "assay_id"])
def test_each_sample_may_have_settings_of_its_own(run, column):
    rows = (
        f"{line},{drug},{2 * i + step},0.{step}\n"
        for i, line in enumerate(ascii_lowercase)
        for drug in "de"
        for step in (1, 2)
    )
    response = f"sample,drug,{column},auc\n{''.join(rows)}"
    assert f"--keep {column}=" in run("--measure", "auc", response=response, code=2)


def test_each_drug_may_have_settings_of_its_own(run):
    rows = (f"{line},d{drug},{drug}.{step},0.{step}\n" for line in "abc" for drug in range(15) for step in (1, 5))
    assert "--keep ceiling=" in run("--measure", "auc", response=f"sample,drug,ceiling,auc\n{''.join(rows)}", code=2)


def test_one_drug_measured_in_two_ways(run):
    melted = "sample,drug,variable,value\na,d,AUC,0.1\nb,d,IC50,20\nc,d,AUC,0.3\n"
    assert "--keep variable=AUC" in run(response=melted, code=2)
    screen = run(response="sample,drug,time,auc\na,d,24,0.1\nb,d,72,0.2\nc,d,24,0.3\n")
    assert any("not all measured alike" in line and "'time'" in line for line in screen.attrs["record"])


@pytest.mark.parametrize(
    "response",
    [
        "sample,Age,doubling time (h),d\na,61,20.5,0.1\nb,45,31.2,0.2\nc,70,48,0.3\n",
        "depmap_id,lineage_1,lineage_6,d\na,Lung,,0.1\nb,Skin,,0.2\nc,Lung,,0.3\n",
        "sample,replicate,dose,d\na,1,10,0.1\nb,1,10,0.2\nc,2,10,0.3\n",
        "improve_sample_id,improve_drug_id,time,dose_response_value\na,d,72,0.1\nb,d,72,0.2\nc,d,72,0.3\n",
        "Cell Name,Small Molecule Name,GRmax\na,d,0.1\nb,d,0.2\nc,d,0.3\n",
    ],
)
def test_a_setting_or_a_measure_is_no_drug(run, response):
    assert values(run(response=response), "response") == {"d": [0.1, 0.2, 0.3]}


@pytest.mark.parametrize(("name", "cells"), [("L0", "8 6 3"), ("", "1 2 3"), ("", "0 1 2")])
def test_counts_and_row_numbers_do_not_name_features(run, name, cells):
    x = f"{name},L1,L2,L3\n" + "".join(f"{cell},1.5,2.5,{cell}.5\n" for cell in cells.split())
    assert "have no names" in run(response=LINES, x=x, code=2)


@pytest.mark.parametrize(
    "x",
    [
        "gene,hg19_start,end_GRCh38,n_probes,L1,L2,L3,baseMean,log2FoldChange\nGA,1000,2000,3,1.5,2.5,3.5,2.5,0.1\n",
        "model_id,,S1,S2,S3\nsample,,L1,L2,L3\nmodel_name,,697,5637,A549\ngene_id,symbol,,,\nG1,GA,1.5,2.5,3.5\n",
        "GA\nL1 1.5\nL2 2.5\nL3 3.5\n",
    ],
)
def test_three_samples_and_no_more(run, x):
    assert values(run(response=LINES, x=x)) == {"x:GA": [1.5, 2.5, 3.5]}


def test_a_geo_series_without_values_says_where_they_are(run):
    x = '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n!series_matrix_table_end\n'
    assert "supplementary" in run(x=x, code=2)
