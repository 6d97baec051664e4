"""`mil-book predict`, which needs neither Jupyter nor the report."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:  # scikit-learn is slow to import, and other commands do without it
    from milbook.own_data.model import SavedModel
    from milbook.own_data.predictions import Predictions

_INPUT = click.Path(exists=True, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command()
@click.argument("saved", type=_INPUT, metavar="MODEL")
@click.argument("path", type=_INPUT)
@click.option("--output", type=_OUTPUT, default="predictions.csv", show_default=True,
              help="A CSV file for each bag's prediction and probabilities.")  # fmt: skip
@click.option("--instance-scores", type=_OUTPUT, help="A CSV file for every instance's score.")
@click.option("--overwrite", is_flag=True, help="Replace those files if they exist.")
@click.option("--table", type=_INPUT, help="A table with the labels of these bags.")
@click.option("--bag", multiple=True, help="The column of bag ids, if not as in training.")
@click.option("--label", help="The column of labels, if not as in training.")
@click.option("--key", help="The sheet, or the data set in .h5 files, if not as in training.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, likewise.")
@click.option("--encoding", help="The text's encoding, likewise.")
def predict(
    saved: Path,
    path: Path,
    output: Path,
    instance_scores: Path | None,
    overwrite: bool,
    table: Path | None,
    **reading: Any,
) -> None:
    """Predict the bags in a file or folder with a MODEL that the report saved.

    If they have labels, say how often it is right. Loading a model can run any code, so use only
    a file that you trust.
    """
    from milbook.own_data import outputs, predictions

    targets = {"--output": output} | (
        {"--instance-scores": instance_scores} if instance_scores else {}
    )
    outputs.check(targets, [saved, path, table or path], lambda _: overwrite, "--overwrite")
    with outputs.noting_warnings([]):
        model = _load(saved)
        if instance_scores and not hasattr(model, "explain"):
            raise ValueError(f"{model.method} scores no instances, so leave out --instance-scores.")
        reading["bag"] = reading["bag"][0] if len(reading["bag"]) == 1 else reading["bag"]
        given = {name: value for name, value in reading.items() if value}
        model.layout = replace(model.layout, reading=model.layout.reading | given)
        try:
            data = model.read(path, table)
        except ValueError as error:  # the readers name their arguments as Python does
            text = str(error)
            for name in (*reading, "table"):
                text = text.replace(f" {name}=", f" --{name}=")
            raise ValueError(text) from error
        if reading["label"] and data.y is None:
            raise ValueError(f"{path} has no usable labels in a column {reading['label']!r}.")
        made = predictions.predict(model, data)
        contents = {output: outputs.to_csv(made.table)}
        if instance_scores:
            contents[instance_scores] = outputs.to_csv(made.instances())
        outputs.write(contents)
        click.echo(f"Wrote {model.method}'s predictions for {len(data.bags):,} bags to {output}.")
        if data.y is not None:
            _say_how_well(made)


def _load(path: Path) -> "SavedModel":
    from milbook.own_data.model import SavedModel

    try:
        model = pickle.loads(path.read_bytes())
    except Exception as error:  # a damaged or foreign pickle may raise anything
        raise ValueError(f"{path} cannot be loaded as a saved model. {error}") from error
    if isinstance(model, SavedModel):
        return model
    model = SavedModel.around(model)
    lacks = hasattr(model, "classes_") and not hasattr(model, "predict_proba")
    click.echo(
        f"{path} does not record how its table was read, so it may need --bag and --label"
        f"{', and it gives no probabilities' if lacks else ''}. The report now saves all that.",
        err=True,
    )
    return model


def _say_how_well(made: "Predictions") -> None:
    import numpy as np

    seen, is_new = made.model.trained_on, np.ones(len(made.table), bool)
    if seen:
        marks = map(made.model.features.fingerprint, made.data.bag_ids, made.data.bags)
        is_new = np.array([mark not in seen for mark in marks])
    if not is_new.any():
        click.echo("The model was trained on these bags, so it will do worse on new ones.")
    elif not is_new.all():
        click.echo(f"{np.sum(~is_new):,} bags are not scored, as the model was trained on them.")
    kept = np.flatnonzero(is_new | ~is_new.any())
    if (scores := made.tested(kept)) is None:
        return
    if "accuracy" in scores.index:
        mean, low, high = scores.loc["accuracy"]
        found = f"Accuracy: {mean:.1f}%, or {mean / 100 * len(kept):,.0f} of {len(kept):,} bags"
        click.echo(f"{found} (95% confidence interval {low:.1f}% to {high:.1f}%).")
    else:
        mean, low, high = scores.loc["mae"]
        found = f"Mean absolute error: {mean:.4g} on {len(kept):,} bags"
        click.echo(f"{found} (95% confidence interval {low:.4g} to {high:.4g}).")
