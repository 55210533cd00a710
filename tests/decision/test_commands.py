import csv

from pytest import approx


def test_saved_weights_rank_the_published_sites(chestrank, data, tmp_path):
    folder, saved = data / "reference", tmp_path / "weights.csv"
    published = list(csv.DictReader((folder / "site_selection_criteria.csv").read_text().split()))
    pairwise = folder / "site_selection_pairwise.csv"
    found = chestrank.json("weights", pairwise, "--method", "eigenvector", "--save", saved)
    assert found["weights"] == approx({row["criterion"]: float(row["weight"]) for row in published})
    assert (found["acceptable"], found["experts"][0]["cr"]) == (True, found["cr"])

    directions = ["direction", *(row["direction"] for row in published)]
    lines = zip(saved.read_text("utf-8-sig").split(), directions, strict=True)
    saved.write_text("\n".join(map(",".join, lines)))
    ranked = chestrank.json("rank", folder / "site_selection_matrix.csv", "--weights", saved)
    result = csv.DictReader((folder / "site_selection_published_result.csv").read_text().split())
    assert {row["technique"]: (row["q"], row["rank"]) for row in ranked["ranking"]} == {
        row["alternative"]: (approx(float(row["Q"])), int(row["rank"])) for row in result
    }
    assert (ranked["compromise"], ranked["advantage"], ranked["stability"]) == (["A2"], True, True)


def test_an_inconsistent_expert_is_read_back_alone_and_left_out_of_a_panel(chestrank, tmp_path):
    cycle, sound = tmp_path / "cycle.csv", tmp_path / "sound.csv"
    cycle.write_text(",recall,b,c\nrecall,1,9,1/9\nb,,1,9\nc,,,1")
    sound.write_text(",C,B,Sensitivity\nC,1,1,1/2\nB,,1,1/2\nSensitivity,,,1")
    alone = chestrank("weights", cycle)
    assert alone.returncode == 0
    assert "c matters extremely more than recall (9 times)." in alone.stdout
    assert "column-mean" in alone.stdout
    together = chestrank.json("weights", cycle, sound)
    assert together["weights"] == approx({"recall": 0.5, "b": 0.25, "c": 0.25})
    assert [expert["acceptable"] for expert in together["experts"]] == [False, True]
    assert "No expert is consistent" in chestrank.error("weights", cycle, cycle)


def test_rank_prints_names_as_text_and_lists_unused_columns(chestrank, tmp_path):
    path = tmp_path / "matrix.csv"
    path.write_text("model,year,recall\n[bold]=1+1,2020,0.9\nB,2021,0.8\nC,2022,")
    refusal = chestrank.error("rank", path)
    assert "cell C4 (C, recall)" in refusal and "--drop NAME" in refusal
    printed = chestrank("rank", path, "--drop", "C").stdout
    assert printed.startswith("[bold]=1+1 ranks first")
    assert "Unused columns: year" in printed
