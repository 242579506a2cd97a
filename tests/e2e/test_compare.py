"""bld compare, on published nvbench figures and on the output of the real Google Benchmark."""

import csv
import json
import random
from pathlib import Path

import pytest

from harness import output


def nvbench(rows, device="H100"):
    """From (benchmark, case, seconds, noise), with numbers as strings, as nvbench writes them."""
    def summary(tag, value):
        data = [{"name": "value", "type": "float64", "value": None if value is None else str(value)}]
        return {"tag": f"nv/cold/time/{tag}", "data": data}
    states = {}
    for name, case, seconds, noise in rows:
        summaries = [summary("cpu/mean", 9), summary("gpu/mean", seconds), summary("gpu/stdev/relative", noise)]
        states.setdefault(name, []).append({"name": case, "device": 0, "axis_values": None, "is_skipped": not seconds,
                                            "summaries": summaries if seconds else None})
    return json.dumps({"devices": [{"id": 0, "name": device}],
                       "benchmarks": [{"name": name, "states": states[name]} for name in states]})


def files(project, ref, new):
    return project.write("ref.json", nvbench(ref)), project.write("new.json", nvbench(new))


@pytest.fixture
def published(project):
    lines = (Path(__file__).parent / "data/cub-h100-comparison.tsv").read_text().splitlines()
    rows = list(csv.DictReader([line for line in lines if not line.startswith("#")], delimiter="\t"))
    ref, new = ([(row["benchmark"], row["case"], row[f"{side}_seconds"], row[f"{side}_noise"]) for row in rows]
                for side in ("ref", "new"))
    files(project, ref, new[::-1])
    return rows


def test_all_published_rows_get_their_status(project, published):
    result = project.json("compare", "ref.json", "new.json", status=1)
    assert result["format"] == 1 and len(published) == 100
    assert [(row["benchmark"], row["case"], row["ref"], row["new"], row["status"]) for row in result["rows"]] == [
        (row["benchmark"], row["case"], float(row["ref_seconds"]), float(row["new_seconds"]), row["status"])
        for row in published]
    assert result["rows"][0]["diff"] == pytest.approx(0.1398, abs=1e-4)
    assert [row["case"] for row in result["rows"] if row["fails"]] == ["I8 I32 2^28", "I16 I32 false 2^28 0.544"]


def test_the_table_has_nvbenchs_columns(project, published):
    text = project.bld("compare", "ref.json", "new.json", status=1).stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[:3] == ["# reduce_max", "Case Ref Time Ref Noise Cmp Time Cmp Noise Diff %Diff Status",
                         "I8 I32 2^28 107.167 us 0.39% 122.153 us 0.43% +14.986 us +13.98% SLOW"]
    assert "+13.98% reduce_max I8 I32 2^28" in lines


@pytest.mark.parametrize("options, status", [
    ("--threshold 14", 0), ("--threshold 13.9%", 1), ("--filter select_flagged", 1), ("--filter F32", 0),
    ("--filter select*I16 --threshold 3", 0), ("--filter F32 --filter reduce", 1), ("--filter absent", 2),
    ("--threshold 2,5", 2), ("--threshold nan", 2), ("--threshold=-1", 2)])
def test_the_gate(project, published, options, status):
    project.bld("compare", "ref.json", "new.json", *options.split(), status=status)


@pytest.mark.parametrize("new, noises, status", [
    (1.03, (0.03, 0.5), "SAME"), (1.031, (0.5, 0.03), "SLOW"), (0.969, (0.03, 0.5), "FAST"), (1, (0, 0), "SAME"),
    (1.04, (None, 0.05), "SAME"), (1.04, ("inf", 0.03), "SLOW"), (1.01, (None, None), "SAME"),
    (1.04, (None, None), "SLOW")])
def test_the_smaller_known_noise_decides(project, new, noises, status):
    pair = files(project, [("b", "c", 1, noises[0])], [("b", "c", new, noises[1])])
    assert project.json("compare", *pair, status=int(status == "SLOW"))["rows"][0]["status"] == status


def test_a_pass_that_only_the_noise_allows_says_so(project):
    pair = files(project, [("b", "steady", 1, 0.01), ("b", "wild", 1, 0.9)],
                 [("b", "steady", 1, 0.01), ("b", "wild", 1.5, 0.9)])
    assert "2%; but 'b wild' is at +50.00%, within a noise of 90.00%\n" in project.bld("compare", *pair).stdout
    assert project.bld("compare", *pair, "--filter", "steady").stdout.endswith("SLOW by more than 2%\n")


def test_no_row_goes_missing(project):
    pair = files(project, [("b", "twice", 1, 0), ("b", "twice", 2, 0), ("b", "now skipped", 1, 0)],
                 [("b", "twice", 1, 0), ("b", "twice", 1, 0), ("b", "now skipped", None, None), ("fresh", "x", 1, 0)])
    result = project.json("compare", *pair)
    assert [(row["case"], row["status"]) for row in result["rows"]] == [("twice", "SAME"), ("twice #2", "FAST")]
    assert result["only_ref"] == [{"benchmark": "b", "case": "now skipped"}]
    assert "Only in the new results: fresh x" in project.bld("compare", *pair).stdout
    project.write("new.json", nvbench([("other", "c", 1, 0)], device="A100"))
    error = project.bld("compare", *pair, status=2).stderr
    assert "no case in common" in error and "'H100' and 'A100'" in error


GOOGLE = r"""
#include <benchmark/benchmark.h>
#include <cmath>
#include <cstdlib>
static void fixed(benchmark::State& state) {
  static int calls;
  for (auto _ : state) state.SetIterationTime(atof(getenv("TIME")) * (1 + 0.01 * (calls++ % 3 - 1)));
  state.counters["NaN"] = NAN;
  state.counters["far"] = -INFINITY;
  state.SetComplexityN(state.range(0));
}
BENCHMARK(fixed)->Arg(8)->Arg(64)->Iterations(1)->UseManualTime()->Unit(benchmark::kMicrosecond)->Complexity();
static void broken(benchmark::State& state) { state.SkipWithError("a \"NaN\" in text"); }
BENCHMARK(broken);
BENCHMARK_MAIN();
"""


def test_google_benchmark(project):
    if not Path("/usr/include/benchmark/benchmark.h").exists():
        pytest.skip("libbenchmark-dev is not installed")
    output(["g++", project.write("g.cpp", GOOGLE), "-lbenchmark", "-o", project.folder / "g"])

    def results(name, time, *options):
        text = output([project.folder / "g", "--benchmark_format=json", *options], env={"TIME": time})
        return project.write(name, text)

    single = results("single.json", "0.001")
    assert ": NaN" in single.read_text() and "BigO" in single.read_text()
    rows = project.json("compare", single, single)["rows"]
    assert [(row["benchmark"], row["case"].split("/")[0], row["ref_noise"], row["status"]) for row in rows] == [
        ("fixed", "8", None, "SAME"), ("fixed", "64", None, "SAME")]

    repeated = results("repeated.json", "0.001", "--benchmark_repetitions=3")
    summed = results("summed.json", "0.0011", "--benchmark_repetitions=3", "--benchmark_report_aggregates_only")
    first, _ = project.json("compare", repeated, summed, status=1)["rows"]
    assert [first[key] for key in ("ref", "ref_noise", "new", "new_noise", "diff")] == pytest.approx(
        [0.001, 0.01, 0.0011, 0.01, 0.1])


@pytest.mark.parametrize("text, message", [
    ("", "not valid JSON"), ('{"benchmarks": [\n{"name": }', "line 2"), ("[1]", "no benchmark results"),
    ('{"benchmarks": 3}', "'benchmarks' must be a list"), ('{"benchmarks": [{"name": "x"}]}', "'x' has neither"),
    ('{"benchmarks": [{"name": "x", "real_time": 1, "time_unit": "h"}]}', "'time_unit' must be"),
    ('{"measurements": [{"benchmark": "x", "seconds": "1,5"}]}', "'seconds' must be a number, not \"1,5\""),
    ('{"measurements": [{"benchmark": "x", "seconds": -1}]}', "negative"),
    ('{"format": 2, "measurements": []}', "newer bld"), (nvbench([("b", "c", None, None)]), "holds no time")])
def test_a_bad_file_gives_2_with_its_name(project, text, message):
    project.write("bad.json", text)
    error = project.bld("compare", "bad.json", "bad.json", status=2).stderr
    assert error.startswith("bad.json: ") and message in error


SAMPLES = {
    "nvbench": json.loads(nvbench([("café", "T=I8", 1.5, 0.01)])),
    "google": {"benchmarks": [{"name": "café/8", "real_time": 1.5, "time_unit": "s"}]},
    "own": {"format": 1, "measurements": [{"benchmark": "café", "case": "x86-64-v3 big", "seconds": 1.5}]}}


@pytest.mark.parametrize("kind", SAMPLES)
def test_files_as_people_save_them(project, kind):
    text = json.dumps(SAMPLES[kind], indent=2, ensure_ascii=False) + "\n"
    ref, new = project.write("mes résultats/réf 1.json", text), project.folder / "mes résultats/new 2.json"
    clean = project.json("compare", ref, ref)
    for saved in (text.replace("\n", "\r\n"), "\ufeff" + text, text.replace("  ", "\t"), text.replace("\n", " \n"),
                  text.rstrip(), text.replace('é"', 'é "'), text.replace("x86-64-v3", "x86_64_v3")):
        new.write_bytes(saved.encode())
        assert project.json("compare", ref, new) == clean, saved
    project.bld("compare", ref, new, "--report", "à voir/plot 1.html")
    assert "café" in (project.folder / "à voir/plot 1.html").read_text()
    for encoding, cause in (("latin-1", "ill-formed UTF-8"), ("utf-16", "UTF-16")):
        new.write_bytes(text.encode(encoding))
        error = project.bld("compare", ref, new, status=2).stderr
        assert error.startswith(f"{new}: ") and cause in error and "save it as UTF-8" in error


def test_accents_do_not_shift_the_columns(project):
    pair = files(project, *[[("b", "ééé", 1, 0), ("b", "eee", 1, 0)]] * 2)
    assert len({line.index("SAME") for line in project.bld("compare", *pair).stdout.splitlines()[2:4]}) == 1


def test_two_google_benchmarks_of_one_name_stay_apart_and_an_error_names_its_entry(project):
    runs = [{"name": "b", "family_index": family, "real_time": time} for family, time in ((0, 1), (0, 3), (1, 50))]
    file = project.write("g.json", json.dumps({"benchmarks": runs}))
    assert {row["case"]: row["ref"] for row in project.json("compare", file, file)["rows"]} == pytest.approx(
        {"": 2e-9, "#2": 50e-9})
    project.write("g.json", json.dumps({"benchmarks": runs + [{"name": "c", "real_time": "n/a"}]}))
    assert "in entry 4 of 'benchmarks'" in project.bld("compare", file, file, status=2).stderr


def test_a_value_of_any_type_in_any_place_gives_rows_or_a_clear_error(project):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []:
            yield value, key
            yield from places(value[key])

    chance = random.Random(6)
    google = '{"benchmarks": [{"name": "b/1", "run_name": "b/1", "real_time": 2, "time_unit": "ms", "skipped": false}]}'
    for _ in range(80):
        document = json.loads(chance.choice([nvbench([("b", "c", 1, 0.1)]), google]))
        parent, key = chance.choice(list(places(document)))
        parent[key] = chance.choice([None, True, 0, -1, 1e308, float("nan"), "", 'NaN\\"', [], [[]], {}])
        project.write("any.json", json.dumps(document))
        process = project.start("--json", "compare", "any.json", "any.json")
        out, err = process.communicate()
        if process.returncode == 0:
            assert {row["status"] for row in json.loads(out)["rows"]} == {"SAME"}, document
        else:
            assert process.returncode == 2 and "json.exception" not in err, (document, err)
