name: logistic
C: 1.0
