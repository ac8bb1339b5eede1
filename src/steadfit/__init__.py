"""Readable, distributionally robust models for small, noisy tables.

Names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "1.0.0"

if TYPE_CHECKING:
    from steadfit.auto.models import AutoClassifier, AutoOrdinalClassifier, AutoRegressor
    from steadfit.auto.preparation import TablePreparation
    from steadfit.errors import InputError, ModelFileError, SteadfitWarning, TableError
    from steadfit.estimators.certificates import Certificate, certify
    from steadfit.estimators.classifier import WassersteinClassifier
    from steadfit.estimators.distance import wasserstein_distance
    from steadfit.estimators.gmlvq import GMLVQ, OrdinalGMLVQ
    from steadfit.estimators.itml import ITML
    from steadfit.estimators.neighbors import OrdinalKNeighbors
    from steadfit.estimators.ordinal import WassersteinOrdinalClassifier
    from steadfit.estimators.privileged_itml import OrdinalITML, PrivilegedITML
    from steadfit.estimators.regressor import WassersteinRegressor
    from steadfit.estimators.robust_metrics import PairMetric, TripletMetric
    from steadfit.estimators.scorers import (
        macro_mean_absolute_rank_error,
        mean_absolute_rank_error,
        ordinal_scorer,
    )
    from steadfit.estimators.series import GapSplit, series_windows
    from steadfit.estimators.subspace import PrivilegedSubspace
    from steadfit.io.model_files import load, save
    from steadfit.io.tables import read_table
    from steadfit.report.displays import (
        CertificateDisplay,
        CoefficientDisplay,
        MetricDisplay,
        RadiusPathDisplay,
    )

_HOMES = {
    "auto.models": ["AutoClassifier", "AutoOrdinalClassifier", "AutoRegressor"],
    "auto.preparation": ["TablePreparation"],
    "errors": ["InputError", "ModelFileError", "SteadfitWarning", "TableError"],
    "estimators.certificates": ["Certificate", "certify"],
    "estimators.classifier": ["WassersteinClassifier"],
    "estimators.distance": ["wasserstein_distance"],
    "estimators.gmlvq": ["GMLVQ", "OrdinalGMLVQ"],
    "estimators.itml": ["ITML"],
    "estimators.privileged_itml": ["OrdinalITML", "PrivilegedITML"],
    "estimators.neighbors": ["OrdinalKNeighbors"],
    "estimators.ordinal": ["WassersteinOrdinalClassifier"],
    "estimators.regressor": ["WassersteinRegressor"],
    "estimators.robust_metrics": ["PairMetric", "TripletMetric"],
    "estimators.scorers": [
        "macro_mean_absolute_rank_error",
        "mean_absolute_rank_error",
        "ordinal_scorer",
    ],
    "estimators.series": ["GapSplit", "series_windows"],
    "estimators.subspace": ["PrivilegedSubspace"],
    "io.model_files": ["load", "save"],
    "io.tables": ["read_table"],
    "report.displays": [
        "CertificateDisplay",
        "CoefficientDisplay",
        "MetricDisplay",
        "RadiusPathDisplay",
    ],
}

__all__ = [
    "GMLVQ",
    "ITML",
    "AutoClassifier",
    "AutoOrdinalClassifier",
    "AutoRegressor",
    "Certificate",
    "CertificateDisplay",
    "CoefficientDisplay",
    "GapSplit",
    "InputError",
    "MetricDisplay",
    "ModelFileError",
    "OrdinalGMLVQ",
    "OrdinalITML",
    "OrdinalKNeighbors",
    "PairMetric",
    "PrivilegedITML",
    "PrivilegedSubspace",
    "RadiusPathDisplay",
    "SteadfitWarning",
    "TableError",
    "TablePreparation",
    "TripletMetric",
    "WassersteinClassifier",
    "WassersteinOrdinalClassifier",
    "WassersteinRegressor",
    "certify",
    "load",
    "macro_mean_absolute_rank_error",
    "mean_absolute_rank_error",
    "ordinal_scorer",
    "read_table",
    "save",
    "series_windows",
    "wasserstein_distance",
]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
