"""The report of an RSA run. Light enough to import without statsmodels."""

from collections.abc import Iterator, Mapping
from typing import Any

from doxa.analysis.sections import Section, figure, percent
from doxa.simulator.support.errors import quoted

Summary = Mapping[str, Any]

MODEL = "model"
"""The user's, among the predictors."""

_LEVEL = 0.05


def own_priors(rater: str) -> str:
    return f"rsa-on-{rater}-priors"


def sections(summary: Summary) -> list[Section]:
    parts = (_table, _tests, _design, _held_out, _means, _parameters)
    found = [Section("Findings", notes=list(_findings(summary)), brief=True), *(part(summary) for part in parts)]
    return [section for section in found if len(section.grid) != 1]


def _findings(summary: Summary) -> Iterator[str]:
    yield from summary["notes"]
    if account := summary[MODEL]:
        yield _replies(account)
    yield from (f"{name} could not be fitted. {reason}" for name, reason in summary["unfitted"].items())
    if not summary["converged"]:
        yield "A regression did not converge, so its figures are doubtful. Check them in R from trials.csv."
    for name, fit in summary["fits"].items():
        if "adding_rsa" in fit:
            gains = (
                "adds to" if fit[test]["p"] < _LEVEL else "adds nothing clear to"
                for test in ("adding_rsa", "adding_to_rsa")
            )
            against = " Its ratings run against people's." * (fit["slope"] < 0)
            yield "RSA {1} {0}, which {2} RSA.".format(name, *gains) + against
    if (design := summary["design"]) and design["adding_rsa"]["p"] >= _LEVEL:
        yield (
            "RSA adds nothing clear to the verb and the kind of fact alone. So these data do not show that "
            "reasoning about beliefs is why it fits."
        )


def _replies(account: Summary) -> str:
    asked = f"The model is {account['name']}, on {account['asked']:,} prompts."
    if account["reading"] == "expected":
        return (
            f"{asked} Its ratings are expected values. After the cue, {percent(account['numeric'])}% of its "
            "probability is on replies that begin with 0 or 1."
        )
    examples = ", ".join(map(quoted, account["unusable_examples"]))
    return f"{asked} {account['unusable']:,} replies were no rating" + (f", such as {examples}." if examples else ".")


def _table(summary: Summary) -> Section:
    grid = [["predictor", "trials", "AIC", "less RSA's", "slope"]]
    for name, fit in summary["fits"].items():
        aics = figure(fit["aic"]), figure(fit["aic"] - fit["rsa_aic"], "+.2f")
        grid.append([name, f"{fit['n']:,}", *aics, figure(fit["slope"], ".3f")])
    notes = [
        "REML fits of rating ~ predictor + (1 | item) + (1 | participant). Lower is better, among equal trials.",
        "RSA on a model's priors has its world knowledge and RSA's inference. If that is near RSA, what the model "
        "lacks is the inference. If it is no better than on flat priors, it lacks the knowledge.",
    ]
    return Section("Who predicts people's certainty", grid, notes, brief=True)


def _tests(summary: Summary) -> Section:
    grid = [["", "adding RSA to it, χ²", "p", "adding it to RSA, χ²", "p"]]
    for name, fit in summary["fits"].items():
        if "adding_rsa" in fit:
            grid.append([name, *_test(fit["adding_rsa"]), *_test(fit["adding_to_rsa"])])
    return Section("Likelihood-ratio tests", grid, ["From ML fits, with one degree of freedom."], brief=True)


def _test(test: Summary) -> list[str]:
    return [figure(test["chi2"]), figure(test["p"], ".3g")]


def _design(summary: Summary) -> Section:
    design = summary["design"]
    grid = [["predictors", "ML AIC"], *([name, figure(aic)] for name, aic in (design["aic"] if design else {}).items())]
    notes = ["Adding RSA to verb + prior gives χ² = {}, p = {}.".format(*_test(design["adding_rsa"]))] if design else []
    return Section("The design's factors alone", grid, notes)


def _held_out(summary: Summary) -> Section:
    held = summary["held_out"]
    grid = [["predictor", "root mean square error"], *([name, figure(e, ".3f")] for name, e in held["rmse"].items())]
    note = (
        f"On {held['n']:,} trials of {', '.join(held['items'])}. Neither Doxa's fit of RSA nor any predictor's "
        "calibration has seen these items."
    )
    return Section("Held-out items", grid, [note])


def _means(summary: Summary) -> Section:
    grid = [["", "prior", "r over facts", "certainty", "r over verbs"]]
    for name, tasks in summary["means"].items():
        means = (
            (", ".join(f"{kind} {m:.3f}" for kind, m in t["means"].items()), figure(t["r"], ".3f"))
            for t in tasks.values()
        )
        grid.append([name, *(cell for pair in means for cell in pair)])
    note = "Means by the kind of fact, and correlations with people. RSA is Doxa's fit, on the verbs that it knows."
    return Section("Ratings", grid, [note], ["priors.png", "by_verb.png", "against_people.png"])


def _parameters(summary: Summary) -> Section:
    fit, grid = summary["rsa"], [["", "maximum likelihood", "posterior mean", "sd", "95% interval"]]
    for name, each in fit["parameters"].items():
        spread = " to ".join(figure(end, ".3f") for end in each["interval"])
        grid.append([name.replace("_", " "), *(figure(each[key], ".3f") for key in ("estimate", "mean", "sd")), spread])
    note = f"From {fit['n']:,} ratings, with a log-likelihood of {fit['log_likelihood']:,.3f}, under flat priors."
    return Section(
        "RSA's parameters", grid, [note + " It did not converge." * (not fit["converged"])], ["posterior.png"]
    )
