"""Loss curves."""

from matplotlib.figure import Figure

from facepin.training.loop import History


def loss_curves(history: History, validation_label: str = "validation error") -> Figure:
    figure = Figure(figsize=(8, 3), layout="constrained")
    curves = {"training loss": history.training, validation_label: history.validation}
    for axes, (label, values) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        axes.plot(history.steps, values, marker=".")
        axes.set(xlabel="step", ylabel=label)
        axes.grid(alpha=0.3)
    return figure
