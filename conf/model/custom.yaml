# Any scikit-learn estimator: model._target_=sklearn.svm.LinearSVC +model.C=10
_target_: ???
