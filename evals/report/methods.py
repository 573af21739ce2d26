"""Writes a methods paragraph from what the runs and their release recorded. What is not known is left out."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from data_contracts.catalog import CONTRACTS
from data_contracts.contract import side_of
from data_contracts.support.nouns import plural
from evals.report.boards import Board
from evals.report.entries import Entry
from evals.scores import sentences
from evals.scores.findings import guessing
from evals.scores.metrics import METRICS
from evals.scores.sentences import counted, listed
from evals.tasks.release_task import VALIDATION, ReleaseTask
from evals.tasks.task import ALL
from evals.validation.folds import SITE
from evals.validation.permutation import SIGNIFICANCE

_FEATURES = {
    "sound": "the mean and standard deviation over time of 20 MFCCs of the sound",
    **{
        name: f"the mean and standard deviation of the {name}'s colours and of its brightness in 8 x 8 cells"
        for name in ("spectrogram", "picture")
    },
    "text": "TF-IDF of the text's words",
}


def methods(board: Board) -> str:
    models = [_model(entry) for entry in board.entries]
    features = {line.name: _features(line.entries) for line in board.lines if line.baseline == "features"}
    for what in dict.fromkeys(features.values()):
        names = [name for name, described in features.items() if described == what]
        models.append(f"{listed(names, 'and')} {'is' if len(names) == 1 else 'are each'} {what}.")
    software = dict.fromkeys(_software(entry) for entry in board.entries)
    if len(software) > 1:
        software = dict.fromkeys(f"For {entry.name}: {_software(entry)}" for entry in board.entries)
    return " ".join([*_data(board), *_fitting(board), *models, *_scoring(board), *_tests(board), *software])


def citation(board: Board) -> str:
    """Return the dataset's citation, or nothing if the data is synthetic or not at hand."""
    if board.info.dataset.synthetic or not isinstance(task := board.task, ReleaseTask):
        return ""
    credit = task.contract.credit
    url = "" if credit.url.removeprefix("https://doi.org/") in credit.citation else credit.url
    parts = (credit.authors, credit.citation or task.contract.title, url, f"Licence: {credit.license}")
    return " ".join(f"{part.strip().removesuffix('.')}." for part in parts if part)


def _data(board: Board) -> Iterator[str]:
    info, task = board.info, board.task
    dataset, is_release = info.dataset, isinstance(task, ReleaseTask)
    name = f"“{task.contract.title}”" if isinstance(task, ReleaseTask) else dataset.id
    pins = [f"release {dataset.release}"] if dataset.release else []
    if dataset.revision != dataset.release:
        pins.append(f"{dataset.id + ' at ' if is_release else ''}revision {dataset.revision}")
    yield f"We scored the task {info.name} of the {'SYNTHETIC ' * dataset.synthetic}dataset {name} ({'; '.join(pins)})."
    if board.same_rows:
        yield f"The scores cover {board.entries[0].extent}, of the split “{info.split}”."
    else:
        extents = [f"{entry.extent} for {entry.name}" for entry in board.entries]
        yield f"The runs scored different rows of the split “{info.split}”: {listed(extents, 'and')}."
    if isinstance(task, ReleaseTask) and (manifest := task.release.manifest):
        yield f"The label was the column {task.spec.label_column}."
        # Those of a user's dataset say how its rows were chosen. A built-in one's are cautions, and stand in its card.
        yield from () if task.contract.name in CONTRACTS else task.contract.limits
        if reasons := Counter(drop.reason.replace("_", " ") for drop in manifest.dropped):
            causes = ", ".join(f"{reason}: {count:,}" for reason, count in sorted(reasons.items()))
            yield f"Of {manifest.rows_in:,} rows, the build dropped {reasons.total():,} ({causes})."
        if info.group_unit != task.contract.group_unit and info.animal_unit:
            groups = sentences.groups_in_words(info.group_unit)
            yield f"Any {groups} that had one {info.animal_unit} in common counted as one."
        if info.split in task.contract.extra_splits:
            yield f"What that split holds: {task.contract.extra_splits[info.split].removesuffix('.')}."
        elif side_of(info.split) in ("test", ALL, VALIDATION):
            yield f"What is held out: {task.contract.held_out.removesuffix('.')}."


def _fitting(board: Board) -> Iterator[str]:
    """Say how the fitted models, baselines and controls were kept from the rows that they answered."""
    task, unit = board.task, board.info.group_unit
    if not board.has_fitted_lines:
        return
    for entry in (entry for entry in board.entries if entry.info.trained_on):
        source, renamed = entry.info.trained_on, entry.run.plan.settings.label_map
        assert source is not None
        yield (
            f"{entry.name}, and the baselines and controls beside it, learnt only from the identified rows of "
            f"{source.id} (release {source.identity})" + (f", relabelled by {json.dumps(renamed)}." if renamed else ".")
        )
    if all(entry.info.trained_on for entry in board.entries):
        return
    if board.info.split == ALL:
        folds = {example.fold for example in task.uncapped_examples()} if task else set()
        count = f"{len(folds - {None})} " if folds - {None} else ""
        yield (
            f"The rows were divided into {count}folds, with no {unit} in two, and fitted models answered each fold "
            "from a fit on the others."
        )
        if count and None in folds:
            yield "Rows of extra splits were answered from a fit on all folds, and never trained on."
        return
    splits = {entry.run.plan.settings.env_args.get("train_split") for entry in board.entries} - {None}
    if len(splits) == 1:
        without = ", without the validation fold" if board.info.split == VALIDATION else ""
        yield f"Fitted models learnt from the split “{splits.pop()}”{without}."


def _model(entry: Entry) -> str:
    settings, model = entry.run.plan.settings, entry.run.plan.model_info
    revision, facts = model.revision, []
    if entry.is_from_file:
        what = "a file of predictions made elsewhere"
        what = what if settings.predictions else "a linear probe on a file of embeddings made elsewhere"
        facts += [f"SHA-256 {revision}"] if revision else []
    elif entry.kind == "baseline":
        usual = "mean" if entry.scores.is_measurement else "commonest label"
        what = _features([entry]) if entry.model == "baseline/features" else f"the {usual} of its training rows"
    else:
        what = {
            "probe": f"a linear probe on the frozen encoder {entry.model.removeprefix('probe/').partition('@')[0]}",
            "python": f"a Python object that was {'' if model.is_fitted else 'not '}fitted here",
        }.get(entry.kind, f"a {entry.kind} model")
        facts += [f"revision {revision}"] if revision else []
        facts += [entry.arguments_in_words(["modality"])] if entry.env_args.get("modality") else []
        facts = [entry.model, *facts] if entry.kind == "chat" and entry.run.plan.settings.name else facts
    if entry.kind == "chat":
        facts += [f"temperature {settings.temperature:g}"] if settings.temperature is not None else []
        facts += [f"at most {settings.max_tokens:,} tokens"] if settings.max_tokens else []
        facts += [f"{name} {json.dumps(value)}" for name, value in (settings.sampling_args or {}).items()]
        facts += ["replies constrained to the allowed answers"] if settings.constrain else []
        facts.append(f"{counted(settings.rollouts, 'reply', 'replies')} for each row")
    text = f"{entry.name} is {what}" + (f" ({'; '.join(facts)})." if facts else ".")
    if not entry.is_complete:
        text += f" That run is incomplete: {entry.scores.scored:,} of {entry.replies_asked:,} answers were scored."
    return text


def _features(entries: Sequence[Entry]) -> str:
    """Describe baseline/features as it was fitted beside these runs."""
    inputs = []
    for task in (entry.task for entry in entries if entry.task):
        parts = [_FEATURES[part] for part in task.given if part != "fields"]
        if isinstance(task, ReleaseTask) and task.shown_columns:
            names = listed([column.name for column in task.shown_columns], "and")
            types = {column.type for column in task.shown_columns}
            notes = ["words as TF-IDF"] * ("string" in types)
            notes += ["a missing number took the training mean, and was flagged"] * bool(types - {"string"})
            parts.append(f"the fields ({'; '.join([names, *notes])})")
        inputs.append(", and on ".join(parts))
    given = "; or on ".join(dict.fromkeys(inputs)) or "simple statistics of what the task shows"
    what = "class-weighted logistic regression"
    if entries[0].scores.is_measurement:
        what = "ridge regression, its penalty chosen by leaving out one training row at a time"
    return f"a {what}, with numbers standardised, on {given}"


def _scoring(board: Board) -> Iterator[str]:
    task, noun = board.entries[0].scores, sentences.group_noun(board.info.group_unit)
    yield f"The main metric is {METRICS[board.metric].name}: {sentences.definition(board.metric, task)}."
    if (guess := board.guess) and guess.name == "chance":
        of_mean = f", the score of {guessing(task)}" if board.metric == "r2" else ""
        yield f"Chance is {sentences.with_unit(board.metric, guess.value)}{of_mean}."
        yield from board.other_guesses
    if not board.info.label_kind.is_free_text and any(any(entry.scores.shares.values()) for entry in board.entries):
        yield f"Replies that held no answer {'were left out' if task.is_measurement else 'counted as wrong'}."
    scale = "log scale of 1 - R² and of the error, and the logit scale of rho" if task.is_measurement else "logit scale"
    if board.has_intervals(board.shown_metrics):
        yield (
            f"Intervals are 95% intervals over {noun}s, from a jackknife that leaves out one {noun} at a time, on the "
            f"{scale}, with Student's t on one degree of freedom less than the effective number of {noun}s."
        )
        if (any(e.info.uses_folds for e in board.entries) and board.has_fitted_lines) or any(
            e.scores.is_cross_validated for e in board.entries
        ):
            but = "" if task.is_measurement else ", except for sensitivity and specificity"
            yield f"For cross-validated models and their differences, standard errors were multiplied by √2{but}."
        if task.is_measurement:
            yield (
                "So that the intervals hold in simulation, the standard errors of R² and of the mean absolute error "
                "had a lower bound, and those of cross-validated rho and of any other R² were multiplied by 1.25."
            )
    if held_out := [entry for entry in board.entries if SITE in entry.ladder]:
        sites = counted(len(held_out[0].scores.per_site or ()), str(task.site_unit), plural(str(task.site_unit)))
        interval = "They are too few for an interval."
        if any(entry.ladder[SITE].interval for entry in held_out):
            interval = "That interval is over those, without the √2."
        yield f"Fitted models were also scored with each of the {sites} held out. {interval}"
    if task.scored and not board.has_intervals([board.metric]):
        yield f"The {noun}s are too few for an interval of {METRICS[board.metric].name}."
    if controls := dict.fromkeys(line.method for line in board.lines if line.role == "control"):
        yield f"Controls answered the same rows as the models: {'; '.join(f'one was {method}' for method in controls)}."


def _tests(board: Board) -> Iterator[str]:
    noun = sentences.group_noun(board.info.group_unit)
    if tests := [test for entry in board.entries if (test := entry.scores.permutation)]:
        statistics = dict.fromkeys(METRICS[test.metric].name for test in tests)
        yield (
            f"A model counted as above chance at p ≤ {SIGNIFICANCE} in a one-sided permutation test, after Mundry and "
            f"Sommer (2007), with {tests[0].permutations} permutations. Labels moved in blocks of one {noun}'s rows of "
            f"one label: within any {noun} that had several labels, and otherwise among {noun}s of one site and fold. "
            f"The statistic was the {listed(list(statistics), 'or the')}."
        )
        if any(test.refitted for test in tests):
            yield (
                "For cross-validated models, a shrunken linear discriminant on the model's features was fitted again "
                "to each permutation, so the test concerns those features."
            )
    if any(entry.scores.chance is not None and not entry.scores.permutation for entry in board.entries):
        yield "A model without a permutation test counted as above chance if its whole interval was."
    if any(entry.scores.beyond_controls for entry in board.entries):
        given, weights = ("probabilities", ", with classes weighted equally")
        if board.info.label_kind.is_measurement:
            given, weights = "predictions", ""
        yield (
            "To test whether a model added to the controls, its scores and the labels were each regressed on the "
            f"controls' inputs and held-out {given} and on the fold{weights}. We give the "
            f"correlation r of the residuals, with a jackknife interval over {noun}s."
        )


def _software(entry: Entry) -> str:
    plan = entry.run.plan
    libraries = ", ".join(f"{name} {version}" for name, version in plan.library_versions.items())
    return f"The software was openfarm-bench {plan.package_version}" + (f", with {libraries}." if libraries else ".")
