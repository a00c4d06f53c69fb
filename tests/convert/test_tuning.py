import json
import tomllib
from pathlib import Path


def test_search_resumes_and_its_best_recipe_is_within_the_limits(run_cli, mnist_file):
    search = ["tune", "--data", mnist_file, "--max-kb", 20, "--max-macs", 150_000, "--epochs", 2]
    assert run_cli(*search, "--trials", 1).err.count("MACs") == 1
    resumed = run_cli(*search, "--trials", 2)
    assert (resumed.err.count("MACs"), resumed.out.count(" KB")) == (1, 2)
    run_cli(*search, "--seed", 3).assert_failed("another search")
    assert tomllib.loads(Path("runs/tune/best.toml").read_text())["name"] == "tuned"

    options = ["--recipe", "runs/tune/best.toml", "--data", mnist_file, "--out", "run"]
    assert run_cli("train", *options).status == 0
    assert json.loads(Path("run/history.json").read_text())[-1]["validation_accuracy"] > 0.85
    assert (
        run_cli("convert", "run", "--data", mnist_file, "--json").objects[0]["sizes"][1] <= 20_000
    )


def test_output_directory_with_other_files_is_refused(run_cli, mnist_file):
    Path("best.toml").write_text("mine")
    run_cli("tune", "--data", mnist_file, "--out", ".").assert_failed("other files")
    run_cli("tune", "--data", mnist_file, "--out", "best.toml").assert_failed("other files")
    assert Path("best.toml").read_text() == "mine"
