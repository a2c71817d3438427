import numpy as np
import pandas as pd
import pytest

from cherdask.schema.inputs import annotations

RESPONSE = "sample,d1,d2\na,1,2\nb,3,4\nc,5,6\n"
FEATURES = "sample,g1,g2\na,1,0\nb,2,1\nc,3,0\n"
VARIANTS = "gene,sample,consequence\ng1,a,missense_variant\ng2,b,synonymous_variant\n"


def record(screen):
    return "\n".join(screen.attrs["record"])


def features(screen):
    return pd.DataFrame(screen["features"].values, screen["sample"].values, screen["feature_name"].values)


def test_samples_are_matched_by_id_and_gaps_are_counted(run):
    screen = run(x="sample,g1\n B ,2\nz,9\nA,1\n", y="sample,g1,g2\nb,7,\nz,8,1\n")
    assert list(screen["sample"].values) == ["a", "b", "z"]
    np.testing.assert_array_equal(screen["response"], [[1, 2], [3, 4], [np.nan, np.nan]])
    np.testing.assert_array_equal(screen["features"], [[1, np.nan, np.nan], [2, 7, np.nan], [9, 8, 1]])
    assert "dropped 1 sample with no feature in any layer: c" in record(screen)
    assert "the whole layer is missing for 1 sample; 1 single value missing" in record(screen)
    assert "1 sample with features but no response: z" in record(screen)


def test_the_meaning_of_a_high_response_is_never_guessed(run):
    long = "sample,drug,IC50\na,d,1\nb,d,2\n"
    assert run(response=long).attrs["high_means"] == ""
    assert run("--high-means", "resistant", response=long).attrs["high_means"] == "resistant"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x": "sample,g\nq,1\nr,2\n"}, "x.csv has no samples in common with response.csv"),
        ({"x": "id,g\nq,1\nr,2\n"}, "x.csv has no samples in common"),
        ({"samples": "sample,tissue\nq,skin\n"}, "samples.csv has no samples in common"),
        ({"x": FEATURES + "A,1,1\n"}, "x.csv: duplicate sample id 'a', in rows 2 and 5"),
        ({"x": "gene,a,b,a\ng,1,2,3\n"}, "duplicate sample id 'a', in columns 2 and 4"),
        ({"response": "sample,tissue,d\na,skin,1\na,skin,2\nb,lung,3\n"}, "duplicate sample id 'a'"),
        ({"samples": "sample,name\na,p\nb,q\na,r\n"}, "samples.csv: duplicate sample id 'a', in rows 2 and 4"),
        ({"response": RESPONSE.replace("d2", "d1")}, "duplicate drug id 'd1', in columns 2 and 3"),
        ({"response": RESPONSE.replace("4", "four")}, "response.csv, row 3, column 'd2': 'four' is text"),
        ({"response": "sample,d1,d2\na,1,2%\nb,3,4%\n"}, "'2%' is text among numbers"),
        ({"x": "gene,a,b\ng1,1,high\ng2,2,low\n"}, "row 2, column 'b': 'high'"),
        ({"x": "sample,gene,call\na,g,WT\na,h,mut\n"}, "calls in words"),
        ({"x": "gene\ng\nh\n"}, "only one column"),
        ({"x": "sample,g\na,wt\nb,mut\n"}, "no column of numbers"),
        ({"x": "sample,g\na,\nb,NA\n"}, "holds no values"),
        ({"x": "q,1.5,2.5\nb,1.25,3\nc,2,1\n"}, "numbers where its header should be"),
        ({"x": "q,1,0,0,1\nb,1,0,1,1\nc,0,1,0,0\n"}, "numbers where its header should be"),
        ({"x": "a,1,0\nb,0,1\nc,1,1\n"}, "x.csv has no header: its first row is for the sample 'a'"),
        ({"samples": "a,skin\nb,lung\nc,lung\n"}, "samples.csv has no header"),
        ({"response": "sample,d,e\na,n.t.,1\nb,n.t.,2\nc,0.5,3\n"}, "column 'd': 'n.t.' is text among numbers"),
        ({"response": RESPONSE.replace("d1", "")}, "column 2 has values but no name"),
        ({"x": FEATURES + ",1,1\n"}, "row 5, column 'sample' is empty"),
        ({"response": "sample,drug,AUC,IC50\na,d,1,2\na,e,1,2\n"}, "AUC, IC50. Choose one with --measure"),
        ({"response": "sample,drug,dose,alive\na,d,1,9\na,d,2,5\n"}, "at several doses"),
        ({"response": "sample,p,q,v\na,d,k,1\na,e,l,2\n"}, "--name-column"),
        ({"response": None, "x": ",p,q\nr,1,2\ns,3,4\n"}, "--samples-in x=rows or --samples-in x=columns"),
    ],
)
def test_bad_or_ambiguous_input_names_its_cause_and_writes_nothing(run, files, message):
    assert message in run(**files, code=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--measure", "d1"], "does not apply"),
        (["--id-column", "x=nothing"], "no column 'nothing'"),
        (["--samples-in", "x=diagonal"], "'rows' or 'columns'"),
        (["--sequenced", "file.txt"], "--sequenced x="),
        (["--sequenced", "x=file.txt"], "neither a file nor a column"),
        (["--keep", "d1"], "COLUMN=A,B"),
        (["--keep", "time=24"], "no column 'time' for --keep"),
        (["--keep", "x=g2=7"], "no row has '7' in 'g2', for --keep. There are: 0, 1"),
        (["--keep", "samples=t=u"], "not among its inputs"),
        (["--consequence-column", "x=g2"], "not a list of variants"),
        (["--drugs", "x.csv"], "no column called synonyms, targets, class or pathway"),
        (["--features", "file.csv"], "LAYER=FILE"),
        (["--features", "y=absent.csv"], "absent.csv does not exist"),
        (["--features", "a:b=x.csv"], "cannot name a layer"),
    ],
)
def test_bad_options(run, options, message):
    assert message in run(*options, code=2)


def test_options_settle_what_is_ambiguous(run):
    screen = run("--samples-in", "x=columns", response=None, x=",p,q\nr,1,2\ns,3,4\n")
    assert features(screen).to_dict("index") == {"p": {"r": 1, "s": 3}, "q": {"r": 2, "s": 4}}
    assert screen.sizes["drug"] == 0
    screen = run("--name-column", "q", "--measure", "w", response="sample,p,q,v,w (uM)\na,d,k,1,5\na,e,l,2,6\n")
    assert screen["response"].sel(sample="a").to_series().to_dict() == {"k": 5, "l": 6}
    assert list(run("--skip-column", "d1")["drug"].values) == ["d2"]


def test_layers_that_share_their_genes_are_not_turned_by_them(run):
    layer = ",p,q\n" + "".join(f"r{i},1,2\n" for i in range(30))
    assert "--samples-in" in run(response=None, x=layer, y=layer, code=2)


def test_row_numbers_never_match_samples_by_position(run):
    response = ",name,d\n1,a,1.5\n2,b,2.5\n3,c,3.5\n"
    screen = run(response=response, x=",name,g\n1,b,20\n2,a,10\n3,z,30\n", samples=",name,t\n1,z,u\n2,b,v\n3,a,w\n")
    assert features(screen)["g"].to_dict() == {"a": 10, "b": 20, "z": 30}
    np.testing.assert_array_equal(screen["response"][:, 0], [1.5, 2.5, np.nan])
    assert list(screen["t"].values) == ["w", "v", "u"]


def test_replicates_are_averaged_and_namesakes_stay_apart(run):
    screen = run(response="sample,drug,drug_id,auc\na,D,1,1\na,D,1,2\na,D,2,7\nb,E,3,4\nB,e,3,6\nb,E,3,\n")
    assert list(screen["drug"].values) == ["D (1)", "D (2)", "E"]
    np.testing.assert_array_equal(screen["response"][:2], [[1.5, 7, np.nan], [np.nan, np.nan, 5]])
    assert "averaged 4 replicates of 2 sample and drug pairs" in record(screen)


def test_a_numeric_effect_is_a_value_and_not_a_consequence(run):
    screen = run(x="sample,gene,effect\na,g,-1.5\na,h,0.25\n")
    assert features(screen).loc["a"].to_dict() == {"g": -1.5, "h": 0.25}


def test_repeated_genes(run):
    screen = run(x="gene,entrez_id,chr,a,b\nG,1,7,1,2\nG,1,7,3,\nH,2,X,5,5\nH,3,1,6,6\n,4,2,7,7\n")
    assert features(screen).loc["a"].to_dict() == {"4": 7, "G": 2, "H (2)": 5, "H (3)": 6}
    assert features(screen).loc["b", "G"] == 2


def test_symbols_are_shortened_on_request_unless_they_clash(run):
    layer = "sample,BRAF (673),H (2),H (3)\na,1,2,3\nb,1,2,3\n"
    assert list(features(run(x=layer))) == ["BRAF (673)", "H (2)", "H (3)"]
    assert list(features(run("--symbols", x=layer))) == ["BRAF", "H (2)", "H (3)"]


@pytest.mark.parametrize("layout", ["rows", "columns", "long"])
def test_bounds_infinities_and_piles_are_kept_and_counted(run, layout):
    frame = pd.DataFrame({"d": [">8", "8", "inf", "-Inf", "2", "3"], "e": list("123456")}, list("abcpqr"))
    screen = run(response=laid_out(frame, layout), x=frame.rename_axis("sample").add_prefix("g").to_csv())
    assert list(screen["response"].sel(drug="d").values) == list(features(screen)["gd"]) == [8, 8, 8, 2, 2, 3]
    assert screen.attrs["censored"] == {"bound": {"d": 1}, "infinite": {"d": 2}, "piled_high": {"d": 3}}


def test_the_most_censored_drugs_are_named_first(run):
    screen = run(response="sample,d,e\na,8,8\nb,1,8\nc,2,8\np,3,4\n", x="sample,g\na,1\nb,2\nc,3\np,4\n")
    assert "in 2 drugs: e (3), d (1)." in " ".join(screen.attrs["record"])


def test_punctuation_keeps_lines_apart(run):
    screen = run(response="sample,d\nT-T,1\na,2\n", x="sample,g\nTT,1\na,2\n")
    assert np.isnan(screen["response"].sel(sample="TT")).all()
    assert "TT and T-T" in record(screen)


@pytest.mark.parametrize("ids", [["22RV1", "NCI-H460", "A549"], ["697", "T-T", "HCC 44"]])
def test_ids_that_r_changed_into_column_names_are_matched(run, ids):
    changed = {"22RV1": "X22RV1", "NCI-H460": "NCI.H460", "697": "X697", "T-T": "T.T", "HCC 44": "HCC.44"}
    x = f"gene,{','.join(changed.get(each, each) for each in ids)}\ng,0,1,2\n"
    screen = run(response="sample,d\n" + "".join(f"{each},1\n" for each in ids), x=x)
    assert features(screen)["g"].to_dict() == dict(zip(ids, range(3), strict=True))


def test_an_id_that_r_could_have_made_of_two_is_not_matched(run):
    screen = run(response="sample,d\nK-1,1\nK 1,2\na,3\n", x="gene,K.1,a\ng,1,2\n")
    assert list(screen["sample"].values) == ["K.1", "a"]


def test_an_alias_matches_only_where_it_fits_one_row(run):
    samples = "model_id,cell_line,tissue\nM1,T-T,Skin\nM2,TT,skin\nM3,twin,skin\nM4,twin,NA\nM5,a,lung\n"
    screen = run(
        response="model_id,d\nM1,1\nM2,2\nM3,3\nM4,4\n", x="sample,g\ntt,20\nT-T,10\ntwin,30\nM4,40\n", samples=samples
    )
    assert features(screen)["g"].to_dict() == {"M1": 10, "M2": 20, "twin": 30}
    assert list(screen["tissue"].values) == ["Skin", "Skin", ""]


def test_a_long_response_uses_the_id_that_one_column_of_the_sample_table_fits_best(run):
    response = "cell_line,ccle_name,drug,auc\nA-1,A1_X,d,1\nB2,B2_X,d,2\nC3,C3_X,d,3\n"
    samples = "model_id,name,stripped,ccle_name\nM1,A-1,A1,A1_X\nM2,B-2,B2,B2_X\nM3,C 3,C3,C3_X\n"
    screen = run(response=response, x="model_id,g\nM1,1\nM2,2\nM3,3\n", samples=samples)
    assert features(screen)["g"].to_dict() == {"A1_X": 1, "B2_X": 2, "C3_X": 3}


def test_annotations_among_the_numbers(run):
    screen = run(x="sample,site,MSI_FACTOR,Tissue factor\na,skin,0,1\nb,lung,1,2\n")
    assert list(features(screen)) == ["Tissue factor"]
    assert list(annotations(screen)) == ["MSI_FACTOR", "site"]


@pytest.mark.parametrize("roster", [None, "c\nb\n", "Sequenced lines\nc\nb\n", "column"])
def test_only_a_sequenced_sample_is_wild_type(run, tmp_path, roster):
    (tmp_path / "roster.txt").write_text(roster or "")
    options = ["--sequenced", "m=wes" if roster == "column" else "m=roster.txt"] if roster else []
    screen = run(*options, x=FEATURES + "z,1,1\n", m=VARIANTS, samples="sample,WES\na,Y\nb,yes\nc,Y\nz,N\n")
    unlisted = [0, 0] if roster else [np.nan, np.nan]
    np.testing.assert_array_equal(screen["features"][:, :2], [[1, 0], [0, 0], unlisted, [np.nan, np.nan]])


def test_a_roster_marks_the_other_samples_of_a_matrix_as_missing(run):
    screen = run("--sequenced", "x=assayed", y=FEATURES, samples="sample,assayed\na,1\nb,0\nc,1\n")
    np.testing.assert_array_equal(screen["features"][:, 0], [1, np.nan, 3])


def laid_out(frame, layout):
    laid = {"rows": frame, "columns": frame.T, "long": frame.stack().rename_axis(["sample", "drug"]).rename("v")}
    return laid[layout].to_csv()


@pytest.mark.parametrize("code", ["-99", "-999", "-9999.0", "-999.9"])
@pytest.mark.parametrize("layout", ["rows", "columns", "long"])
def test_a_code_far_below_all_values_is_missing(run, layout, code):
    frame = pd.DataFrame({"d": [code, "-1.5", "2", "3"], "e": ["1", code, "400", "4"]}, list("abcp"))
    screen = run(response=laid_out(frame, layout), x=frame.rename_axis("sample").add_prefix("g").to_csv())
    for read in (screen["response"].values, screen["features"].values):
        np.testing.assert_array_equal(read, [[np.nan, 1], [-1.5, np.nan], [2, 400], [3, 4]])
    assert f"{float(code):g} for missing" in record(screen)


@pytest.mark.parametrize(
    "values", [[-99, -99, -60, 20], [-99, -17, 50, 120], [999, 999, 400, 1], [999, 5, 2, 1], [99, 99, 2, 1]]
)
def test_nines_among_their_like_or_high_and_alone_are_values(run, values):
    screen = run(response=pd.DataFrame({"d": values}, list("abcp")).to_csv(), x=FEATURES + "p,4,1\n")
    assert screen["response"].values.ravel().tolist() == values


@pytest.mark.parametrize("layout", ["rows", "columns", "long"])
def test_a_repeated_high_code_is_refused(run, layout):
    frame = pd.DataFrame({"d": [9999, 1, 2], "e": [3, 9999, 4]}, list("abc"))
    assert "9999 2 times, far above" in run(response=laid_out(frame, layout), x=FEATURES, code=2)
