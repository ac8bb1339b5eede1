"""Write the files in this folder: `python -m tests.io.format_1.make`.

Only missing files are written. One that exists stands for the files that users already hold.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from steadfit import load, read_table, save
from tests.io.estimators import EXAMPLES, GRADE, LATER, RAW, SITES, outputs, rows

FOLDER = Path(__file__).parent


def fit_on_the_command_line(path):
    flags = "--target grade --levels low,mid,high --privileged later --group site --id case"
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "train.csv")
        frame = RAW.assign(grade=GRADE, later=LATER, site=SITES)
        frame.to_csv(table, index_label="case", sep=";", decimal=",")
        arguments = ["fit", table, "-o", path, "--decimal", ",", *flags.split()]
        subprocess.run([sys.executable, "-m", "steadfit", *arguments], check=True)
    return load(path)


def fit_and_save(name, path):
    if name == "command-line":
        return fit_on_the_command_line(path)
    save(model := EXAMPLES[name](), path)
    return model


def main():
    record, new_rows = FOLDER / "expected.json", FOLDER / "rows.csv"
    expected = json.loads(record.read_text(encoding="utf-8")) if record.exists() else {}
    if not new_rows.exists():
        rows(6, seed=9).round(3).to_csv(new_rows, index_label="case")
    for name in [*EXAMPLES, "command-line"]:
        if not (path := FOLDER / f"{name}.steadfit").exists():
            given = outputs(fit_and_save(name, path), read_table(new_rows))
            expected[name] = {method: values.tolist() for method, values in given.items()}
    lines = [f"{json.dumps(name)}: {json.dumps(values)}" for name, values in expected.items()]
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
