"""The only classes that a model file may name.

A file holds a class's name and never its module, so classes can move. A name, once released,
stays for ever.
"""

from importlib import import_module
from typing import Any

from steadfit.core.errors import ModelFileError

_OURS = {
    "auto.held_out": ["Candidate"],
    "preparation.encodings": ["CategoryEncoding", "NumberEncoding"],
    "auto.models": ["AutoClassifier", "AutoOrdinalClassifier", "AutoRegressor"],
    "auto.survival": ["AutoSurvival"],
    "outcomes.survival": ["Survival"],
    "outcomes.follow_up": ["EventCoding"],
    "preparation.table": ["TablePreparation"],
    "outcomes.assessment": ["Guess"],
    "auto.table_model": ["TableModel"],
    "auto.prepared_estimator": ["PreparedEstimator"],
    "models.classifier": ["WassersteinClassifier"],
    "models.gmlvq": ["GMLVQ", "OrdinalGMLVQ"],
    "metric_learning.learners.itml": ["ITML"],
    "metric_learning.learners.privileged_itml": ["OrdinalITML", "PrivilegedITML"],
    "models.neighbors": ["OrdinalKNeighbors"],
    "models.of_outcome": ["WassersteinOutcomeModel"],
    "models.ordinal": ["WassersteinOrdinalClassifier"],
    "models.radius_path": ["RadiusPath"],
    "models.regressor": ["WassersteinRegressor"],
    "metric_learning.learners.robust_metrics": ["PairMetric", "TripletMetric"],
    "evaluation.scorers": ["OrdinalScorer"],
    "preparation.series": ["GapSplit"],
    "metric_learning.learners.subspace": ["PrivilegedSubspace"],
    "shift.adaptation": ["Adaptation"],
    "fitted.profile": ["ColumnProfile", "Profile"],
    "fitted.tolerances": ["Hardening", "Tolerance"],
    "fitted.prepared": ["TrainingSummary"],
    "priors.basis": ["Basis", "Curve", "Pair", "Side"],
    "priors.posterior": ["Covariance", "Posterior"],
    "outcomes.amount": ["Amount", "OrderedCount", "OrderedNumber"],
    "outcomes.count": ["Count"],
    "outcomes.exposure": ["Exposure"],
    "outcomes.measurement": ["Floored", "Measurement"],
    "outcomes.decisions": ["Decision"],
    "metric_learning.judgements": ["Judgements", "WithheldJudgements"],
    "core.kernels": ["KernelMap"],
    "tables.notation": ["Notation"],
    "core.mahalanobis": ["Mahalanobis"],
    "tables.schema": ["Schema"],
    "tables.options": ["ReadOptions"],
}
# Their constructors' arguments describe these fully, so none of their inner state is stored.
_SCIKIT_LEARNS = {
    "frozen": ["FrozenEstimator"],
    "pipeline": ["Pipeline"],
    "model_selection": [
        *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
        *("RepeatedKFold", "RepeatedStratifiedKFold", "PredefinedSplit"),
        *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"),
        *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
    ],
}
HOMES = {
    name: f"{package}.{module}"
    for package, modules in [("steadfit", _OURS), ("sklearn", _SCIKIT_LEARNS)]
    for module, names in modules.items()
    for name in names
}


def class_named(name: str) -> Any:
    if name not in HOMES:
        raise ModelFileError(
            f"It holds a {name!r}, which this steadfit does not know. A newer one may have "
            "written it."
        )
    return getattr(import_module(HOMES[name]), name)


def is_allowed(kind: type) -> bool:
    return kind.__name__ in HOMES and class_named(kind.__name__) is kind
