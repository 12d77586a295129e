import subprocess
import sys

SCRIPT = """
import inspect, sys
import doxa.analysis.gelp.report, doxa.analysis.rsa.report, doxa.analysis.sparsity.report, doxa.analysis.bench.rows
from doxa.analysis import bench, gelp, rsa, sparsity
from doxa.simulator import InputError

for function, option in ((bench, "data"), (gelp, "items"), (rsa, "verbs"), (sparsity, "tom_data")):
    assert inspect.isfunction(function), "the folder of the same name has taken its place"
    try:
        function(**{option: sys.argv[1]})
    except InputError as error:
        assert "has no column" in str(error)
    else:
        sys.exit("not refused")
print(*sys.modules)
"""


def test_showing_a_run_and_refusing_a_file_import_nothing_heavy(tmp_path):
    (tmp_path / "wrong.csv").write_text("a,b\n1,2")
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "wrong.csv"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not {"torch", "transformers", "langgraph", "statsmodels", "matplotlib"} & set(done.stdout.split())
