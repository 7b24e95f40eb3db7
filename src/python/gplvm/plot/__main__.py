"""Draws a file that gplvm wrote as one picture."""

import argparse
import csv
import json
import sys
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gplvm import GPLVM
from gplvm.plot import bench_sweeps, overview


def _draw_model(options: argparse.Namespace) -> Figure:
    model = GPLVM.load(options.file)
    labels = options.labels
    if options.labels_file is not None:
        with options.labels_file.open(newline="", encoding="utf-8-sig") as lines:
            labels = [record[0] for record in csv.reader(lines) if record][1:]
    data = None if options.data is None else np.lib.format.open_memmap(options.data, mode="r")
    return overview(model, labels, X=data, image_shape=options.image_shape)


_FIGURE_FOR_SUFFIX: dict[str, Callable[[argparse.Namespace], Figure]] = {
    ".npz": _draw_model,
    ".json": lambda options: bench_sweeps(json.loads(options.file.read_bytes())),
}


def _image_shape(text: str) -> tuple[int, int]:
    height, _, width = text.partition("x")
    if not (height.isdecimal() and width.isdecimal()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 28x20")
    return int(height), int(width)


def main() -> None:
    """The program `python -m gplvm.plot`."""
    parser = argparse.ArgumentParser(prog="python -m gplvm.plot", description=__doc__)
    add = parser.add_argument
    add("file", type=Path, metavar="MODEL.npz|BENCH.json")
    add("-o", "--output", type=Path, help="a .png, .pdf or .svg file (default: MODEL.png)")
    labels = parser.add_mutually_exclusive_group().add_argument
    labels("--labels", metavar="NAME", help="the model's label column to colour by")
    labels("--labels-file", type=Path, metavar="CSV", help="a header, then a label for each row")
    add("--data", type=Path, metavar="NPY", help="the training data, to show beside the model's")
    add("--image-shape", type=_image_shape, metavar="HxW", help="draw rows as images, not curves")
    options = parser.parse_args()
    draw = _FIGURE_FOR_SUFFIX.get(options.file.suffix)
    if draw is None:
        parser.error(f"{options.file} must end in {' or '.join(_FIGURE_FOR_SUFFIX)}")

    matplotlib.use("agg")
    output = options.output or options.file.with_suffix(".png")
    try:
        draw(options).savefig(output, format=output.suffix[1:] or "png", dpi=120)
    except (OSError, ValueError, ArithmeticError, csv.Error) as error:
        sys.exit(f"gplvm.plot: {error}")
    print(output)


if __name__ == "__main__":
    main()
