name: naive_bayes
var_smoothing: 1.0e-9
