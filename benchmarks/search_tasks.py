"""Tuning problems with a cheap stage: multi-fidelity test functions, and models on scikit-learn's data sets.

Each loss is deterministic and is minimized. The search is not tuned on HELD_OUT.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR


@dataclass(frozen=True)
class Problem:
    name: str
    parameters: dict[str, dict]
    function: Callable[[dict, bool], float]
    """Of the parameters, and whether this is the cheap stage."""
    scout_cost: float = 0.1
    misleads: bool = False
    losses: dict = field(default_factory=dict, repr=False)

    def loss(self, values, cheap):
        key = (cheap, *(values[name] for name in self.parameters))
        if key not in self.losses:
            self.losses[key] = float(self.function(values, cheap))
        return self.losses[key]


def box(**bounds):
    return {name: {"low": low, "high": high} for name, (low, high) in bounds.items()}


def cube(width):
    return box(**{f"x{i}": (0, 1) for i in range(width)})


def log_range(low, high):
    return {"low": low, "high": high, "log": True}


def branin(p, cheap):
    b, c, t = 5.1 / (4 * math.pi**2) - 0.01 * cheap, 5 / math.pi - 0.1 * cheap, 1 / (8 * math.pi) + 0.05 * cheap
    return (p["y"] - b * p["x"] ** 2 + c * p["x"] - 6) ** 2 + 10 * (1 - t) * math.cos(p["x"]) + 10


def decoy_branin(p, cheap):
    """The cheap stage is the same landscape upside down, so its optima are in the wrong places."""
    return branin({"x": p["x"], "y": 15 - p["y"]} if cheap else p, False)


def hartmann(widths, centres, levels_down):
    widths, centres = np.array(widths), np.array(centres) / 1e4

    def loss(p, cheap):
        heights = np.array([1, 1.2, 3, 3.2]) + cheap * levels_down * np.array([0.01, -0.01, -0.1, 0.1])
        x = np.array([p[f"x{i}"] for i in range(centres.shape[1])])
        return -heights @ np.exp(-(widths * (x - centres) ** 2).sum(axis=1))

    return loss


hartmann3 = hartmann(
    [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
    levels_down=2,
)
hartmann6 = hartmann(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]],
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ],
    levels_down=3,
)


def borehole(p, cheap):
    radii = math.log(p["r"] / p["rw"])
    drag = (1.5 if cheap else 1) + 2 * p["L"] * p["Tu"] / (radii * p["rw"] ** 2 * p["Kw"]) + p["Tu"] / p["Tl"]
    return -(5 if cheap else 2 * math.pi) * p["Tu"] * (p["Hu"] - p["Hl"]) / (radii * drag)


def bad_currin(p, cheap):
    """Currin's exponential function, with its negative as the cheap stage."""
    x, y = p["x0"], max(p["x1"], 1e-9)
    value = (1 - math.exp(-0.5 / y)) * np.polyval([2300, 1900, 2092, 60], x) / np.polyval([100, 500, 4, 20], x)
    return value if cheap else -value


@cache
def split(name, rows):
    """Training rows and the rest, shuffled once."""
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))[:1000]
    x = PCA(random_state=0).fit_transform(x / 16) if name == "digits" else StandardScaler().fit_transform(x)
    return x[order[:rows]], y[order[:rows]], x[order[rows:]], y[order[rows:]]


def digits_svc(p, cheap):
    """The cheap stage trains on a fifth of the rows."""
    x, y, test_x, test_y = split("digits", 400)
    rows, width = 80 if cheap else 400, p["components"]
    model = SVC(C=p["C"], gamma=p["gamma"], kernel=p["kernel"], coef0=1).fit(x[:rows, :width], y[:rows])
    return np.mean(model.predict(test_x[:, :width]) != test_y)


def diabetes_svr(p, cheap):
    """The cheap stage trains on a fifth of the rows."""
    x, y, test_x, test_y = split("diabetes", 300)
    rows = 60 if cheap else 300
    model = SVR(C=p["C"], gamma=p["gamma"], epsilon=p["epsilon"]).fit(x[:rows], y[:rows])
    return np.mean((model.predict(test_x) - test_y) ** 2) ** 0.5


def logistic_sgd(name, rows):
    """The cheap stage trains for a tenth of the epochs."""

    def loss(p, cheap):
        x, y, test_x, test_y = split(name, rows)
        model = SGDClassifier("log_loss", penalty="elasticnet", max_iter=3 if cheap else 30, tol=None, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            chances = model.set_params(**p).fit(x, y).predict_proba(test_x)[np.arange(len(test_y)), test_y]
        return -np.log(np.maximum(np.nan_to_num(chances), 1e-15)).mean()

    return loss


BRANIN = box(x=(-5, 10), y=(0, 15))
BOREHOLE = box(
    rw=(0.05, 0.15),
    r=(100, 50000),
    Tu=(63070, 115600),
    Hu=(990, 1110),
    Tl=(63.1, 116),
    Hl=(700, 820),
    L=(1120, 1680),
    Kw=(9855, 12045),
)
SGD = {
    "alpha": log_range(1e-6, 1),
    "eta0": log_range(1e-4, 1),
    "l1_ratio": {"low": 0, "high": 1},
    "learning_rate": {"choices": ["constant", "invscaling", "optimal"]},
}
DIGITS = {
    "C": log_range(0.01, 1000),
    "gamma": log_range(1e-4, 10),
    "components": {"low": 4, "high": 48, "integer": True},
    "kernel": {"choices": ["rbf", "poly"]},
}
DIABETES = {"C": log_range(0.1, 1000), "gamma": log_range(1e-4, 1), "epsilon": log_range(0.1, 100)}

TUNING = [
    Problem("Branin", BRANIN, branin),
    Problem("Hartmann 6", cube(6), hartmann6),
    Problem("digits SVC", DIGITS, digits_svc, scout_cost=0.2),
    Problem("wine SGD", SGD, logistic_sgd("wine", 90)),
    Problem("decoy Branin (misleads)", BRANIN, decoy_branin, misleads=True),
]
HELD_OUT = [
    Problem("Hartmann 3", cube(3), hartmann3),
    Problem("Borehole", BOREHOLE, borehole),
    Problem("diabetes SVR", DIABETES, diabetes_svr, scout_cost=0.2),
    Problem("breast cancer SGD", SGD, logistic_sgd("breast_cancer", 300)),
    Problem("bad Currin (misleads)", cube(2), bad_currin, misleads=True),
]
