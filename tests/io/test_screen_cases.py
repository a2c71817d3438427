"""Layouts that users have, with invented values. The files in cases/ each stand for a kind; more of it follow."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cherdask import InputError, import_screen
from cherdask.schema.inputs import LIST_SEPARATOR, annotations

LINES = ["L1", "L2", "L3"]
TWO_GENES = {"GA": [1.5, 2.5, 3.5], "GB": [4.5, 5.5, 6.5]}


def case(name):
    return (Path(__file__).parent / "cases" / name).read_text(encoding="utf-8")


def table_for(ids, name="d"):
    return f"sample,{name}\n" + "".join(f"{each},{i}.5\n" for i, each in enumerate(ids))


def features(screen):
    frame = pd.DataFrame(screen["features"].values, screen["sample"].values, screen["feature_name"].values)
    return frame.astype(float).round(5)


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_one_column_from_r(run, separator):
    def written(name):
        text = case(name).replace("\t", separator)
        return re.sub(r"([A-Za-z]\w*)", r'"\1"', text) if separator == " " else text

    screen = run(
        response=table_for(LINES), x=written("r_one_column_feature.tsv"), samples=written("r_one_column_samples.tsv")
    )
    assert features(screen).to_dict("list") == {"GENEA": [1, 0, 1]}
    assert list(screen["tissue"].values) == ["lung", "skin", "lung"]


@pytest.mark.parametrize(
    "samples",
    [
        case("last_row_total.csv"),
        "#sample,tissue\nL1,lung\nL2,skin\nL3,lung\n",
        "My lines\nname,tissue\nL1,lung\nL2,skin\nL3,lung\n",
        "tissue,Total\nL1,lung,4\nL2,skin,5\nL3,lung,9\n",
        "tissue\tstage\nL1\tlung\tunknown\nL2\tskin\t3\nL3\tlung\tearly\n",
    ],
)
def test_no_row_of_a_sample_table_is_lost(run, samples):
    screen = run(response=table_for(LINES), x=table_for(LINES), samples=samples)
    assert list(screen["tissue"].values) == ["lung", "skin", "lung"]


@pytest.mark.parametrize("x", [case("no_gene_column.csv"), "L0,L1,L2,L3\n8,7,9,1\n6,5,4,2\n3,2,1,3\n"])
def test_a_column_of_values_never_names_the_features(run, x):
    assert "features have no names" in run(response=table_for(LINES), x=x, code=2)


@pytest.mark.parametrize(
    ("name", "column", "value", "expected"),
    [
        ("two_metrics.tsv", "dose_response_metric", "fit_auc", [0.1, 0.2, 0.3]),
        ("two_times.tsv", "time", "72.0", [0.9, 0.9, 0.9]),
        ("prism_two_screens.csv", "screen_id", "hts002", [0.9, 0.8, 0.7]),
    ],
)
def test_rows_that_differ_are_not_replicates(run, name, column, value, expected):
    x = table_for([f"ACH-90000{i}" for i in "123"] if "prism" in name else LINES)
    assert f"--keep {column}=" in run(response=case(name), x=x, code=2)
    screen = run("--keep", f"{column}={value}", response=case(name), x=x)
    assert screen["response"].to_pandas().to_dict("list") == {"drugA": expected}


def twice(column, first, second):
    rows = [(line, drug, cell) for line in LINES for drug in "pq" for cell in (first, second)]
    frame = pd.DataFrame(rows, columns=["cell_line", "drug", column])
    return frame.assign(auc=np.arange(12) / 4, rmse=np.arange(12) / 7)


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("DATASET", "GDSC1", "GDSC2"),
        ("MAX_CONC", 2, 10),
        ("release", 8.2, 8.5),
        ("oxygen", 1, 21),
        ("medium", "RPMI", ""),
        ("Time (h)", 24, 72),
    ],
)
def test_any_setting_is_named_and_can_be_chosen_or_ignored(column, first, second):
    def imported(**options):
        layers = {"x": pd.DataFrame({"g": 1.5}, LINES)}
        return import_screen(twice(column, first, second), layers, measure="auc", **options)["response"].values.ravel()

    with pytest.raises(InputError, match=f"differ in {re.escape(repr(column))}.*--keep"):
        imported()
    np.testing.assert_array_equal(imported(keep={column: first}), np.arange(0, 12, 2) / 4)
    np.testing.assert_array_equal(imported(skip_columns={"response": [column]}), np.arange(0.5, 12, 2) / 4)


@pytest.mark.parametrize("column", ["replicate", "Plate ID", "bio_rep", "Well Position", "assay_plate_barcode"])
def test_true_replicates_are_averaged(run, column):
    response = twice(column, "A", "B").assign(reading=[f"r{i}" for i in range(12)]).to_csv()
    screen = run("--measure", "auc", response=response, x=table_for(LINES))
    np.testing.assert_array_equal(screen["response"].values.ravel(), np.arange(0.5, 12, 2) / 4)


@pytest.mark.parametrize(
    "response",
    [
        "depmap_id,drug,auc,row_name\nL1,d,0.1,L1\nL2,d,0.2,L2\nNA,d,0.3,L8_FAILED\nNA,d,0.4,L9_FAILED\nL1,e,1,L1\n",
        "dbgap_subject_id,dbgap_rnaseq_sample,inhibitor,auc\n7,L1,d,0.1\n7,L2,d,0.2\n7,,d,0.3\n8,,d,0.4\n7,L1,e,1\n",
    ],
    ids=["PRISM", "BeatAML"],
)
def test_responses_without_the_id_that_the_features_use(run, response):
    screen = run(response=response, x="stable_id,display_label,biotype,L1,L2\nENSG1,GA,protein_coding,1.5,2.5\n")
    assert screen["response"].sel(drug="d").to_series().to_dict() == {"L1": 0.1, "L2": 0.2}
    assert list(features(screen)) == ["GA"]
    assert any("left out 2 rows without a" in sentence for sentence in screen.attrs["record"])


def test_pharmacogxs_experiments(run):
    rows = ["a_d_1,a,d,0.1,NA,1", "a_d_2,a,d,0.3,NA,0.912", "b_d_1,b,d,0.4,2.31,1.07", "c_d_1,c,d,0.5,0.118,2.44"]
    response = "\n".join([",sampleid,treatmentid,aac,ic50,HS", *rows, "c_e_1,c,e,0.6,8,1"])
    screen = run("--measure", "aac", response=response)
    assert screen["response"].sel(drug="d").to_series().to_dict() == {"a": 0.2, "b": 0.4, "c": 0.5}


def test_the_remedy_keeps_the_commonest_value_or_skips_every_column(run):
    response = "sample,drug,qc,note,auc\na,d,FAIL,x,1\na,d,PASS,y,2\nb,d,PASS,z,3\n"
    message = run(response=response, code=2)
    assert "--keep qc=PASS" in message
    assert run(*message.rsplit("give ")[-1].strip(".\n").split(), response=response)["response"][0] == 1.5


@pytest.mark.parametrize("x", ["sample,g,h\na,1,\nb,,1\nc,1,1\n", "sample,gene,value\na,g,1\na,h,1\nb,g,1\n"])
def test_a_layer_that_marks_only_what_is_present(run, x):
    assert "only 1s and gaps" in run(x=x, code=2)


def test_layers_must_share_samples_even_without_a_response(run):
    assert "no samples in common" in run(response=None, y=table_for(["a-01A", "b-01A"]), code=2)
    chained = run(response=None, y=table_for("pq"), z=table_for("ap"))
    assert list(chained["sample"].values) == list("abcpq")


def test_a_drug_with_its_spread_in_each_cell_is_no_annotation(run):
    assert "is text among numbers" in run(response="sample,d,e\na,1.5 (0.1),1\nb,2.5 (0.2),2\n", code=2)


def test_gdscs_long_table_of_genetic_features(run):
    x = "COSMIC ID,Genetic Feature,IS Mutated,Recurrent Gain Loss\na,GA_mut,1,\na,cna1,0,gain\nb,GA_mut,0,\n"
    assert features(run(x=x + "b,cna1,1,gain\n")).to_dict("list") == {"GA_mut": [1, 0], "cna1": [0, 1]}


def test_a_matrix_with_two_times(run):
    x = "sample,time,g\na,24,1\na,72,2\nb,24,3\nb,72,4\n"
    assert "--keep x=time=24" in run(x=x, code=2)
    assert features(run("--keep", "x=time=72", x=x)).to_dict("list") == {"g": [2, 4]}


@pytest.mark.parametrize(
    "response",
    [
        "sample,drug,metric,v\na,D,auc,1\nb,D,ic50,20\n",
        "sample,metric,D,E\na,auc,1,2\na,ic50,3,4\nb,auc,1,2\nb,ic50,5,6\n",
    ],
)
def test_metrics_are_never_mixed(run, response):
    assert "--keep metric=auc" in run(response=response, code=2)
    assert run("--keep", "metric=auc", response=response)["response"].sel(sample="a", drug="D") == 1


def test_a_gene_on_two_sheets_is_not_averaged(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        for sheet, value in (("tpm", 1.5), ("counts", 40)):
            pd.DataFrame(value, pd.Index(["G"], name="gene"), LINES).to_excel(book, sheet_name=sheet)
    found = features(import_screen(features={"x": tmp_path / "x.xlsx"}))
    assert found.loc["L1"].to_dict() == {"G (counts)": 40, "G (tpm)": 1.5}


@pytest.mark.parametrize("name", ["NA", "---", "1-Mar"])
def test_genes_that_have_lost_their_names_are_not_averaged(run, name):
    screen = run(x=f"gene,a,b\n{name},1,2\nG,1,1\n{name},3,4\nG,3,5\n")
    assert features(screen).to_dict("list") == {f"{name} (2)": [1, 2], f"{name} (4)": [3, 4], "G": [2, 3]}


def test_two_probes_of_a_gene_stay_apart(run):
    screen = run(x="antibody,gene,entrez_id,a,b\ntotal,G,1,1,2\nphospho,G,1,3,4\nonly,H,2,5,6\n")
    assert features(screen).to_dict("list") == {"G (phospho)": [3, 4], "G (total)": [1, 2], "H": [5, 6]}


@pytest.mark.parametrize("extra", [0, 70])
@pytest.mark.parametrize("flags", [("Yes", "No"), ("True", "False")])
def test_depmaps_default_entries(run, extra, flags):
    head, *rows = case("depmap_expression.csv").replace("Yes", flags[0]).replace("No", flags[1]).splitlines()
    x = "\n".join([head + "".join(f",Z{i} ({i})" for i in range(extra)), *(row + ",0.5" * extra for row in rows)])
    found = features(run(response=None, x=x))
    assert found.shape == (2, 2 + extra)
    assert found.iloc[:, :2].T.to_dict("list") == {"ACH-900001": [1.5, 2.5], "ACH-900002": [2.5, 3.5]}
    other = features(run("--keep", "x=SequencingID=CDS-b,CDS-c", response=None, x=x))
    assert list(other["GA (1)"]) == [9.5, 2.5]
    assert list(features(run("--id-column", "x=ModelConditionID", response=None, x=x))["GA (1)"]) == [1.5, 9.5, 2.5]


@pytest.mark.parametrize("prefix", ["", "DATA."])
def test_gdscs_expression(run, prefix):
    ids = [f"{prefix}90000{i}" for i in "123"]
    screen = run(response=table_for(ids), x=case("gdsc_expression.txt"))
    assert features(screen)["GA"].to_dict() == dict(zip(ids, [1.5, 2.5, 3.5], strict=True))


PASSPORTS = {
    "expression": case("passports_rnaseq.csv"),
    "three leading": "model_id,,,{ids}\nmodel_name,,,L1,L2,L3\ndata_source,,,Lab,Lab,Lab\n"
    "gene_symbol,ensembl_gene_id,gene_id,,,\nGA,ENSG1,SIDG1,1.5,2.5,3.5\nGB,ENSG2,SIDG2,4.5,5.5,6.5\n",
    "names first": "model_name,L1,L2,L3\nmodel_id,{ids}\nsource,A,A,B\nsymbol,,,\nGA,1.5,2.5,3.5\nGB,4.5,5.5,6.5\n",
    "an empty gene": case("passports_rnaseq.csv").replace("SIDG1", "SIDG0,G0,,,\nSIDG1"),
    "two rows": ",model_id,{ids}\ngene_id,symbol,L1,L2,L3\nSIDG1,GA,1.5,2.5,3.5\nSIDG2,GB,4.5,5.5,6.5\n",
    "proteins": "uniprot_id,,P1,P2\nsymbol,,GA,GB\nmodel_name,model_id,,\n"
    "L1,SIDM90001,1.5,4.5\nL2,SIDM90002,2.5,5.5\nL3,SIDM90003,3.5,6.5\n",
}


@pytest.mark.parametrize("ids", [LINES, ["SIDM90001", "SIDM90002", "SIDM90003"], None])
@pytest.mark.parametrize("layout", PASSPORTS)
def test_cell_model_passports(run, layout, ids):
    screen = run(response=ids and table_for(ids), x=PASSPORTS[layout].format(ids="SIDM90001,SIDM90002,SIDM90003"))
    assert features(screen).to_dict("list") == TWO_GENES
    assert ids in (None, list(screen["sample"].values))


def test_a_row_of_the_header_chooses_columns(run):
    x = "model_name,a,a,b\nsource,Broad,Sanger,Sanger\nsymbol,,,\nG,1,2,3\n"
    assert "--keep x=source=Sanger" in run(x=x, code=2)
    assert features(run("--keep", "x=source=Sanger", x=x)).to_dict("list") == {"G": [2, 3]}


@pytest.mark.parametrize("ids", [LINES, ["GSM01", "GSM02", "GSM03"], None])
def test_a_geo_series_matrix(run, ids):
    described = '!Sample_characteristics_ch1\t"tissue: lung"\t"tissue: skin"\t""\n' + "!Series_sample_id\tx\n" * 1100
    for x in (case("geo_series_matrix.txt"), described + case("geo_series_matrix.txt")):
        screen = run(response=ids and table_for(ids), x=x)
        assert features(screen).to_dict("list") == {"p1_at": [1.5, 2.5, 3.5], "p2_at": [4.5, 5.5, 6.5]}
        assert list(screen["sample"].values) == (ids or ["GSM01", "GSM02", "GSM03"])
    assert list(screen["tissue"].values) == ["lung", "skin", ""]


@pytest.mark.parametrize("response", [table_for(LINES), table_for(LINES[1:]), None])
@pytest.mark.parametrize(
    "x",
    [
        case("cellminer_protein.tsv"),
        "Unique Name,Descriptor,q values,Residual q values after removing segments shared with higher peaks,"
        "Broad or Focal,Amplitude Threshold,L1,L2,L3,\nGA,1q,0.1,0.2,,t>1,1.5,2.5,3.5,\nGB,2p,1e-9,0.5,,t>1,1,2,3,\n"
        "GC,3p,0.2,0.2,,t>1,1,2,3,\n",
        "gene,first base,L1,L2,L3\nGA,12000,1.5,2.5,3.5\nGB,50000,1,2,3\nGC,70000,1,2,3\n",
    ],
)
def test_numbers_that_describe_features_are_not_samples(run, x, response):
    found = features(run("--samples-in", "x=columns", response=response, x=x))
    assert list(found) == ["GA", "GB", "GC"]
    assert found["GA"].to_dict() == {"L1": 1.5, "L2": 2.5, "L3": 3.5}


def test_a_feature_is_not_an_annotation_by_its_name_alone(run):
    screen = run(x="sample,Index,KEGG_GROWTH_FACTOR,COSMIC_ID\na,0.5,1,901\nb,1.5,0,902\n")
    assert list(features(screen)) == ["Index", "KEGG_GROWTH_FACTOR"]
    assert list(annotations(screen)) == ["COSMIC_ID"]


@pytest.mark.parametrize("response", [table_for(LINES), None])
def test_cbioportals_case_list(run, response):
    calls = (Path(__file__).parents[1] / "catalogs/cases/status.maf").read_text(encoding="utf-8")
    roster = Path(__file__).parent / "cases/cases_sequenced.txt"
    screen = run("--sequenced", f"x={roster}", response=response, x=calls)
    assert features(screen).T.to_dict("list") == {"L1": [1, 0, 0], "L2": [0, 1, 1], "L3": [0, 0, 0]}


def test_a_chosen_column_of_consequences(run):
    x = "sample,gene,consequence,mine\na,g,synonymous_variant,missense_variant\nb,g,missense_variant,intron_variant\n"
    assert list(features(run(x=x))["g"]) == [0, 1]
    assert list(features(run("--consequence-column", "x=mine", x=x))["g"]) == [1, 0]


DRUG_TABLES = {
    "GDSC": (
        ["Amib (1)", "Drug_2_IC50", "Bnib"],
        'DRUG_ID,SCREENING_SITE,DRUG_NAME,SYNONYMS,TARGET,TARGET_PATHWAY\n1,MGH,Amib,"2,4-A, AX-1","GA, GB",One\n'
        '2,MGH,Amib,,GA,One\n3,MGH,Bnib,-,"PI3K (a, b)","Other, kinases"\n',
        {"Amib (1)": (["Amib", "2,4-A", "AX-1"], ["GA", "GB"], "One"), "Drug_2_IC50": (["Amib"], ["GA"], "One")}
        | {"Bnib": ([], ["PI3K (a,b)"], "Other, kinases")},
    ),
    "PRISM": (
        ["BRD-1::2.5::HTS", "bnib", "absent"],
        "broad_id,name,screen_id,moa,target\nBRD-1,amib,HTS,A inhibitor,GA;GB\nBRD-1,amib,MTS,A inhibitor,GB\n"
        "BRD-2,BNIB,HTS,NA,NA\n",
        {"BRD-1::2.5::HTS": (["amib"], ["GA", "GB"], "A inhibitor"), "bnib": ([], [], ""), "absent": ([], [], "")},
    ),
    "CCLE": (
        ["PF2", "Brando"],
        "Compound (code or generic name),Compound (brand name),Target(s),Mechanism of action,Class\n"
        "PF-2,,GA,A inhibitor,Kinase inhibitor\nBnib,Brando,GB,B inhibitor,Kinase inhibitor\n",
        {"PF2": (["PF-2"], ["GA"], "A inhibitor"), "Brando": (["Bnib"], ["GB"], "B inhibitor")},
    ),
}


@pytest.mark.parametrize(("names", "drugs", "expected"), DRUG_TABLES.values(), ids=DRUG_TABLES)
def test_tables_of_drugs(run, names, drugs, expected):
    screen = run(response=pd.DataFrame(1.5, list("abc"), names).to_csv(index_label="sample"), drugs=drugs)
    for name, (synonyms, targets, drug_class) in expected.items():
        found = [screen[kind].sel(drug=name).item() for kind in ("synonyms", "targets", "drug_class")]
        assert found == [LIST_SEPARATOR.join(synonyms), LIST_SEPARATOR.join(targets), drug_class]


def test_a_table_of_other_drugs_is_refused_and_a_partial_one_gives_what_it_has(run):
    assert "none of the response's drugs" in run(drugs="drug,target\nother,GA\n", code=2)
    screen = run(drugs="drug,target\nd1,GA\nd1,GB\n")
    assert list(screen["targets"].values) == [f"GA{LIST_SEPARATOR}GB", ""]
    assert not {"synonyms", "drug_class"} & set(screen.coords)
    assert any("no row for 1 drug: d2" in sentence for sentence in screen.attrs["record"])


def test_an_input_is_never_replaced(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.csv").write_text(table_for(LINES))
    cli("import", "--features", "x=x.csv", "--out", "s.zarr")
    kept = (tmp_path / "x.csv").rename(tmp_path / "s.zarr/x.csv")
    for out in ("s.zarr", "s.zarr/x.csv"):
        outcome = cli("import", "--features", "x=s.zarr/x.csv", "--out", out, "--overwrite", code=2)
        assert "one of the input files" in outcome.stderr
    assert kept.exists()
