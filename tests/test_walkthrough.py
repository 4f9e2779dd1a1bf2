import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def test_the_page_runs_as_it_is_written(toy_data, tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "walkthrough.md").read_text(encoding="utf-8")
    (commands,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    assert len(commands.splitlines()) <= 5
    for name in ("admin.jsonl", "terms.tsv"):
        shutil.copy(toy_data / name, tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["bash", "-ec", commands], cwd=tmp_path, env=environment, encoding="utf-8")

    _, test_f1 = (float(line.split()[3]) for line in printed.splitlines() if line.startswith("Overall"))
    assert test_f1 > 80
    assert [entity["word"] for entity in json.loads(printed.splitlines()[-1])["entities"]] == [
        "陈小华",
        "云杉一号实验室",
    ]
    assert (tmp_path / "errors.html").exists()
