"""The types that a model file may hold, beside the estimators and arrays that skops trusts.

The list is fixed, and never taken from a file: loading a type runs its code.
"""

_BY_MODULE = {
    "heartjax.auto.estimators": "CalibratedClassifier CalibratedRegressor",
    "heartjax.auto.learners": "Forest ForestAndKernel KernelRidge Linear",
    "heartjax.auto.scales": "Scales",
    "heartjax.fitness.fitting": "OnLabels",
    "heartjax.fitness.models.knn.estimators": (
        "StableKNeighborsClassifier StableKNeighborsRegressor"
    ),
    "heartjax.fitness.models.linear.conditioning": "Conditioning",
    "heartjax.fitness.models.linear.logistic": "Logistic",
    "heartjax.fitness.predictor": "Predictor",
    "heartjax.prepare.preparation": "Preparation",
    "numpy": "dtype",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels": "ConstantKernel Product RBF Sum WhiteKernel",
    "sklearn.metrics._dist_metrics": "EuclideanDistance64 ManhattanDistance64 MinkowskiDistance64",
    "sklearn.model_selection._split": "KFold StratifiedKFold",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
}
TRUSTED = [f"{module}.{name}" for module, names in _BY_MODULE.items() for name in names.split()]
