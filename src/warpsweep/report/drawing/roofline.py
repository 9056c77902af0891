"""Kernels under the roofs that the memory's bandwidth and the arithmetic's peaks give."""

from matplotlib.figure import Figure

from warpsweep.report.drawing.styles import Style, styles_for
from warpsweep.report.marks import RooflinePlot

_TERA = 1e12


def roofline_figure(plot: RooflinePlot) -> tuple[Figure, dict[str, Style]]:
    figure = Figure((5.4, 3.7), layout="constrained")
    axes, kernels = figure.add_subplot(xscale="log", yscale="log"), plot.kernels.values()
    bandwidth = max(kernel.peak_bytes_per_s for kernel in kernels) / _TERA
    peaks = {
        own.pipe: own.peak_operations_per_s / _TERA
        for own in sorted(kernels, key=lambda own: own.peak_operations_per_s)
    }
    intensities = [*(kernel.intensity for kernel in kernels), *(peak / bandwidth for peak in peaks.values())]
    left, right = min(intensities) / 4, max(intensities) * 8
    # Kinds of arithmetic with about the same peak share a roof.
    roofs: list[tuple[float, list[str]]] = []
    for pipe, peak in sorted(peaks.items(), key=lambda pair: -pair[1]):
        if not roofs or peak < 0.85 * roofs[-1][0]:
            roofs.append((peak, []))
        roofs[-1][1].append(pipe)
    for peak, pipes in roofs:
        axes.plot([left, peak / bandwidth, right], [left * bandwidth, peak, peak], color="#888888", linewidth=1)
        axes.annotate(
            ", ".join(pipes), (right, peak), xytext=(-2, 4), textcoords="offset points", ha="right", color="#666666"
        )
    dots: Style = {"linestyle": "", "markersize": 7}
    styles = {name: style | dots for name, style in zip(plot.kernels, styles_for(len(kernels)), strict=True)}
    for name, kernel in plot.kernels.items():
        axes.plot(kernel.intensity, kernel.operations_per_s / _TERA, **styles[name])
    axes.set(xlim=(left, right), xlabel="Operations for each byte", ylabel="TFLOP/s")
    axes.set_ylim(top=roofs[0][0] * 3)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,g}")
        axis.set_minor_formatter(lambda value, _: "")
    return figure, styles
