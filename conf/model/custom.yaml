# Any scikit-learn estimator: model._target_=sklearn.svm.SVC +model.C=10
_target_: ???
