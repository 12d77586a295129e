"""The analyses. The command line and the app make a command and a form from each entry."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from doxa.agent.settings import ModelChoice, saved_defaults
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.gelp.settings import GelpSettings, GridSettings
from doxa.analysis.report.sections import Section
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.runs import Run, check_destination
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.train.settings import SynthSettings
from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.options import Options, command_line
from doxa.simulator.support.progress import Monitor, Notice, Progress
from doxa.verifier.settings import TrainSettings


@dataclass(frozen=True, slots=True)
class Analysis:
    name: str
    summary: str
    settings: type[Options]
    function: str
    """Imported only when it runs. It takes settings, a folder or None, and a monitor."""
    sections: str | None = None
    """The function that lays out its summary, where that is more than tables of scores."""
    comparer: str | None = None
    """Its `Comparer`, for `doxa runs compare`."""

    def defaults(self, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The user's defaults for asking, less the two that an analysis chooses for itself, and a preset's."""
        shared = self.settings.inherited() - {"verifier", "convention", *self.settings.implied(given or {})}
        return {name: value for name, value in saved_defaults().items() if name in shared} if shared else {}

    def run(
        self, values: Mapping[str, Any], out: str | Path | None, monitor: Monitor | None, **more: Any
    ) -> dict[str, Any]:
        """Start a run, or resume the one in `out`. Returns its summary and folder."""
        settings = self.settings.checked(values).anchored()
        out, monitor = Path(out).expanduser() if out else None, monitor or Monitor()
        check_destination(out, self.name, settings)
        if isinstance(settings, ModelChoice) and settings.has_unused_model:
            monitor.emit(Notice("These settings ask no model, so the one that is set is not used."))
        monitor.emit(Progress("Starting"))
        outcome: dict[str, Any] = resolve_name(self.function)(settings, out, monitor, **more)
        return outcome


ANALYSES = {
    analysis.name: analysis
    for analysis in (
        Analysis(
            "bench",
            "Answer and score a set of questions.",
            BenchSettings,
            "doxa.analysis.bench.run:run_bench",
            comparer="doxa.analysis.bench.comparison:COMPARER",
        ),
        Analysis("synth", "Write labelled stories and traces.", SynthSettings, "doxa.analysis.train.synth:run_synth"),
        Analysis("train", "Train a PBM on simulated stories.", TrainSettings, "doxa.analysis.train.run:run_train"),
        Analysis(
            "sparsity",
            "Find and perturb the ToM-sensitive weights.",
            SparsitySettings,
            "doxa.analysis.sparsity.run:run_sparsity",
            "doxa.analysis.sparsity.report:sections",
            "doxa.analysis.sparsity.report:COMPARER",
        ),
        Analysis(
            "rsa",
            "Compare projection ratings with RSA and people.",
            RsaSettings,
            "doxa.analysis.rsa.run:run_rsa",
            "doxa.analysis.rsa.report:sections",
            "doxa.analysis.rsa.report:COMPARER",
        ),
        Analysis(
            "gelp",
            "Compare entailment judgements with people's.",
            GelpSettings,
            "doxa.analysis.gelp.run:run_gelp",
            "doxa.analysis.gelp.report:sections",
            "doxa.analysis.gelp.report:COMPARER",
        ),
        Analysis(
            "gelp grid",
            "Tune encoders on NLI, and score each on GELP.",
            GridSettings,
            "doxa.analysis.gelp.grid:run_grid",
            "doxa.analysis.gelp.report:grid_sections",
        ),
    )
}


def command_of(run: Run) -> str:
    """The command line that repeats a run. Empty for one that a newer Doxa made."""
    try:
        return command_line(
            run.manifest.analysis, ANALYSES[run.manifest.analysis].settings.checked(run.manifest.settings)
        )
    except (KeyError, DoxaError):
        return ""


def sections_of(run: Run) -> list[Section] | None:
    analysis = ANALYSES.get(run.manifest.analysis)
    if not analysis or not analysis.sections or run.manifest.summary is None:
        return None
    sections: list[Section] = resolve_name(analysis.sections)(run.manifest.summary)
    return sections


def resume(run: Run, monitor: Monitor) -> dict[str, Any]:
    if run.finished:
        return run.outcome()
    if run.manifest.analysis not in ANALYSES:
        raise DoxaError(f"This Doxa has no analysis called {run.manifest.analysis}. Upgrade Doxa.")
    return ANALYSES[run.manifest.analysis].run(run.manifest.settings, run.folder, monitor)


def rescore(run: Run, changes: Mapping[str, Any], out: Path | None, monitor: Monitor) -> dict[str, Any]:
    """A new run that selects among this one's stored traces, with other settings of the verifier."""
    if run.manifest.analysis != "bench":
        raise InputError(f"{run.folder} holds no pool. Give a bench run of --search bon or --search vote.")
    reused = {"pool": run.folder, "search": "bon", "verifier": "pbm", "adaptive": False, "preset": None}
    reused |= {"reader": "auto"}
    return ANALYSES["bench"].run(run.manifest.settings | reused | dict(changes), out, monitor)
